"""Each person's progress, how well people agree, and the conflicts to settle."""

from typing import Annotated

from fastapi import APIRouter, Form, Response

from celltally.errors import NotFoundError
from celltally.services import agreement, contributions, stages
from celltally.web.access import AsManager, RowId, Site
from celltally.web.pages.paging import page_of
from celltally.web.pages.rendering import Visit, go_to, url

router = APIRouter()


@router.get("/agreement")
def show_agreement(project: AsManager, visit: Visit) -> Response:
    return visit.render(
        "agreement",
        project,
        people=contributions.list_contributions(visit.session, project),
        report=agreement.report(visit.session, project),
        conflicts=len(agreement.conflicts(visit.session, project)),
        stages=stages.list_stages(visit.session, project),
    )


@router.post("/agreement")
def save_share(project: AsManager, site: Site, percent: Annotated[float, Form()]) -> Response:
    with site.database.write() as session:
        agreement.set_second_share(session, project, percent / 100)
    return go_to(f"{url(project)}/agreement")


@router.get("/conflicts")
def show_conflict(project: AsManager, visit: Visit, page: int = 1) -> Response:
    found = agreement.conflicts(visit.session, project)
    shown = page_of(len(found), page, 1)
    by_name = {stage.name: stage for stage in stages.list_stages(visit.session, project)}
    return visit.render("conflicts", project, shown=found[shown.items], page=shown, stages=by_name)


@router.post("/conflicts/{cell_id}")
def settle_conflict(
    cell_id: RowId,
    project: AsManager,
    visit: Visit,
    site: Site,
    stage: Annotated[str, Form()],
    page: int = 1,
) -> Response:
    with site.database.write() as session:
        agreement.settle(session, project, visit.user, {cell_id: stage})
    return go_to(f"{url(project)}/conflicts?page={page}")


@router.get("/labellers/{user_id}/withdraw")
def ask_about_withdrawing(user_id: RowId, project: AsManager, visit: Visit) -> Response:
    for person in contributions.list_contributions(visit.session, project):
        if person.id == user_id:
            return visit.render("withdraw", project, person=person)
    raise NotFoundError("This person has no labels here.")


@router.post("/labellers/{user_id}/withdraw")
def withdraw_labels(user_id: RowId, project: AsManager, visit: Visit, site: Site) -> Response:
    with site.database.write() as session:
        contributions.withdraw(session, project, visit.user, user_id)
    return go_to(f"{url(project)}/agreement")


@router.post("/labellers/{user_id}/restore")
def restore_labels(user_id: RowId, project: AsManager, visit: Visit, site: Site) -> Response:
    with site.database.write() as session:
        contributions.restore(session, project, visit.user, user_id)
    return go_to(f"{url(project)}/agreement")
