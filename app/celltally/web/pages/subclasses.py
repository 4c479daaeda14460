"""Galleries of the clusters within a stage."""

from collections import defaultdict
from typing import Annotated

from fastapi import APIRouter, Form, Query, Response
from pydantic import BaseModel, Field

from celltally.db.tables import Project
from celltally.services import stages, subclasses
from celltally.web.access import AsManager, AsViewer, RowId, Site
from celltally.web.pages.rendering import MENDABLE, Visit, go_to, url

router = APIRouter()
Count = Annotated[int, Query(ge=subclasses.GROUPS[0], le=subclasses.GROUPS[-1])]


class Naming(BaseModel):
    name: list[str]  # of each group; empty for one that stays as it is
    cell: list[Annotated[str, Field(pattern=r"^\d{1,2}-\d{1,18}$")]] = []  # the group, and the id

    def named(self) -> dict[str, list[int]]:
        named: dict[str, list[int]] = defaultdict(list)
        for number, name in enumerate(self.name):
            ticked = [
                int(each.split("-")[1]) for each in self.cell if each.startswith(f"{number}-")
            ]
            named[name.strip()] += ticked
        return {name: cells for name, cells in named.items() if name}


@router.get("/stages/{stage_id}/groups")
def show_groups(
    stage_id: RowId, project: AsViewer, visit: Visit, site: Site, count: Count = 3
) -> Response:
    return _page(visit, site, project, stage_id, count)


@router.post("/stages/{stage_id}/groups")
def name_groups(
    stage_id: RowId,
    project: AsManager,
    visit: Visit,
    site: Site,
    form: Annotated[Naming, Form()],
    count: Count = 3,
) -> Response:
    try:
        with site.database.write() as session:
            parent = stages.get_stage(session, project, stage_id)
            subclasses.name_groups(session, project, visit.user, parent, form.named())
    except MENDABLE as problem:
        return _page(visit, site, project, stage_id, count, problem, form)
    return go_to(f"{url(project)}/stages?focus=save")


def _page(
    visit: Visit,
    site: Site,
    project: Project,
    stage_id: int,
    count: int,
    problem: Exception | None = None,
    typed: Naming | None = None,
) -> Response:
    stage = stages.get_stage(visit.session, project, stage_id)
    groups = subclasses.find(visit.session, site.folder, project, stage, count)
    shown = {"count": count, "counts": subclasses.GROUPS, "fewest": subclasses.FEWEST}
    return visit.render(
        "groups", project, problem, stage=stage, groups=groups, typed=typed, **shown
    )
