"""Downloads, and the snapshots that they can be taken from."""

from typing import Annotated

from fastapi import APIRouter, Form, Response

from celltally.db.tables import Project, Snapshot
from celltally.formats.tables import parquet
from celltally.services import snapshots, stages, timeline
from celltally.services.census import census
from celltally.web.access import AsManager, AsViewer, RowId, Site
from celltally.web.pages.rendering import MENDABLE, Visit, go_to, url

router = APIRouter()


@router.get("/export")
def show_exports(
    project: AsViewer,
    visit: Visit,
    site: Site,
    snapshot: str | None = None,
    time: int | None = None,
) -> Response:
    chosen = None if snapshot is None else snapshots.finished(visit.session, project, snapshot)
    return _page(visit, site, project, chosen, time)


@router.post("/export")
def take_snapshot(
    project: AsManager,
    visit: Visit,
    site: Site,
    title: Annotated[str, Form()] = "",
    time: Annotated[int | None, Form()] = None,
) -> Response:
    try:
        with site.database.write() as session:
            snapshots.ask(session, project, title, time)
    except MENDABLE as problem:
        return _page(visit, site, project, None, time, problem, title)
    return go_to(f"{url(project)}/export")


@router.get("/snapshots/{snapshot_id}/delete")
def ask_to_delete(snapshot_id: RowId, project: AsManager, visit: Visit) -> Response:
    snapshot = snapshots.get_snapshot(visit.session, project, snapshot_id)
    return visit.render("snapshot_delete", project, snapshot=snapshot)


@router.post("/snapshots/{snapshot_id}/delete")
def delete_snapshot(snapshot_id: RowId, project: AsManager, site: Site) -> Response:
    with site.database.write() as session:
        snapshots.remove(session, project, snapshot_id)
    return go_to(f"{url(project)}/export")


def _page(
    visit: Visit,
    site: Site,
    project: Project,
    chosen: Snapshot | None,
    time: int | None,
    problem: Exception | None = None,
    title: str = "",
) -> Response:
    session = visit.session
    listed = snapshots.list_snapshots(session, project)
    names = [stage.name for stage in stages.list_stages(session, project)]
    filmed = not chosen and timeline.has_several(session, project)
    taken = census(session, site.folder, project, time) if filmed else None
    return visit.render(
        "export",
        project,
        problem,
        chosen=chosen,
        title=title,
        has_parquet=parquet.is_installed(),
        timeline=taken and taken.timeline,
        point=taken and taken.time_point,
        snapshots=[(snapshot, snapshots.unfinished_job(session, snapshot)) for snapshot in listed],
        stages=chosen.contents["stages"] if chosen else names,
    )
