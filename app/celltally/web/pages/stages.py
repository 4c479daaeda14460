"""The stages: adding one, and one form that edits them all."""

from typing import Annotated, NamedTuple

from fastapi import APIRouter, Form, Query, Response
from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from celltally.db.tables import Project
from celltally.errors import ConflictError, InputError
from celltally.services import labels, merging, stages
from celltally.services.names import folded
from celltally.web.access import LARGEST_ID, AsManager, AsViewer, RowId, Site
from celltally.web.pages.rendering import MENDABLE, Visit, go_to, url

router = APIRouter()
StageId = Annotated[int, Field(ge=0, le=LARGEST_ID)]


class Row(NamedTuple):
    name: str
    colour: str
    key: str
    parent_id: int  # 0 for none


class StageTable(BaseModel):
    """The table's columns, and the button that was pressed."""

    name: list[str]
    colour: list[str]
    key: list[str]
    parent: list[StageId]
    up: StageId = 0
    down: StageId = 0
    remove: StageId = 0

    def rows(self, ids: list[int]) -> dict[int, Row]:
        columns = (self.name, self.colour, self.key, self.parent)
        if any(len(column) != len(ids) for column in columns):
            raise InputError("The form is incomplete. Reload the page.")
        return dict(zip(ids, map(Row, *columns), strict=True))


@router.get("/stages")
def show_stages(project: AsViewer, visit: Visit, focus: str = "") -> Response:
    return _page(visit, project, focus=focus, typed={})


@router.post("/stages")
def add_stage(
    project: AsManager, visit: Visit, site: Site, new: Annotated[str, Form()] = ""
) -> Response:
    try:
        with site.database.write() as session:
            if folded(new) in stages.by_name(session, project):
                raise ConflictError(f"There is already a stage named “{new}”.")
            stages.add_stages(session, project, [stages.StageSpec(new)])
    except MENDABLE as problem:
        return _page(visit, project, problem, new=new, typed={})
    return go_to(f"{url(project)}/stages")


@router.post("/stages/save")
def save_stages(
    project: AsManager,
    visit: Visit,
    site: Site,
    ids: Annotated[list[StageId], Query(alias="id")],  # a form may have only 1,000 fields
    table: Annotated[StageTable, Form()],
) -> Response:
    rows = table.rows(ids)
    try:
        with site.database.write() as session:
            _save_rows(session, project, rows)
            focus = _obey_button(session, project, table)
    except MENDABLE as problem:
        return _page(visit, project, problem, typed=rows)
    return go_to(f"{url(project)}/stages?focus={focus}")


@router.get("/stages/{stage_id}/merge")
def ask_about_merge(stage_id: RowId, project: AsManager, visit: Visit) -> Response:
    stage = stages.get_stage(visit.session, project, stage_id)
    return _page(visit, project, template="merge", stage=stage)


@router.post("/stages/{stage_id}/merge")
def merge_stage(
    stage_id: RowId, project: AsManager, visit: Visit, site: Site, into: Annotated[StageId, Form()]
) -> Response:
    with site.database.write() as session:
        merging.merge_stage(session, project, visit.user, stage_id, into or None)
    return go_to(f"{url(project)}/stages?focus=save")


@router.get("/stages/{stage_id}/remove")
def ask_about_removal(stage_id: RowId, project: AsManager, visit: Visit) -> Response:
    stage = stages.get_stage(visit.session, project, stage_id)
    return _page(visit, project, template="merge", stage=stage, removing=True)


@router.post("/stage-changes/{change_id}/undo")
def undo_change(change_id: RowId, project: AsManager, visit: Visit, site: Site) -> Response:
    try:
        with site.database.write() as session:
            merging.undo(session, project, visit.user, change_id)
    except MENDABLE as problem:
        return _page(visit, project, problem, typed={})
    return go_to(f"{url(project)}/stages?focus=save")


def _save_rows(session: Session, project: Project, rows: dict[int, Row]) -> None:
    """Taking another stage's key swaps the two, so a key that was not edited is not set again."""
    before = {id_: stages.get_stage(session, project, id_) for id_ in rows}
    before_rows = {
        id_: Row(stage.name, stage.colour, stage.key or "", stage.parent_id or 0)
        for id_, stage in before.items()
    }
    for id_, row in rows.items():
        if row != before_rows[id_]:
            parent = row.parent_id and stages.get_stage(session, project, row.parent_id).name
            key = None if row.key == before_rows[id_].key else row.key
            spec = stages.StageSpec(row.name, parent or None, row.colour, key)
            stages.edit_stage(session, project, id_, spec)


def _obey_button(session: Session, project: Project, table: StageTable) -> str:
    """Returns the button that keeps the focus."""
    if table.remove:
        stages.remove_stage(session, project, table.remove)
    elif table.up:
        stages.move_stage(session, project, table.up, -1)
        return f"up-{table.up}"
    elif table.down:
        stages.move_stage(session, project, table.down, 1)
        return f"down-{table.down}"
    return "save"


def _page(
    visit: Visit,
    project: Project,
    problem: Exception | None = None,
    *,
    template: str = "stages",
    **context: object,
) -> Response:
    listed = stages.list_stages(visit.session, project)
    counts = labels.count_by_stage(visit.session, project)
    context["changes"] = merging.list_changes(visit.session, project)
    return visit.render(template, project, problem, stages=listed, labels=counts, **context)
