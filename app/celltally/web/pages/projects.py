"""The list of projects, and the other pages that belong to no project."""

from typing import Annotated

from fastapi import APIRouter, Form, Response

from celltally.services import deleted_projects, guide, projects
from celltally.web.access import AsViewer, Founder, Reader, SignedIn, Site
from celltally.web.api.deleting import describe
from celltally.web.pages.rendering import MENDABLE, TABS, Visit, go_to, render, url

router = APIRouter()


@router.get("/")
def list_projects(visit: Visit, deleted: int | None = None) -> Response:
    return _list(visit, just_deleted=deleted)


@router.post("/projects")
def create_project(
    visit: Visit, site: Site, user: Founder, name: Annotated[str, Form()] = ""
) -> Response:
    try:
        with site.database.write() as session:
            project = projects.create_project(session, name, user)
    except MENDABLE as problem:
        return _list(visit, problem, name)
    return go_to(f"{url(project)}/images")


@router.get("/projects/{name}")
def open_project(project: AsViewer, session: Reader, user: SignedIn) -> Response:
    """At the next step if this person can take it, or else at the counts once there are any."""
    role = projects.role_in(session, user, project)
    steps = guide.guide(session, project, role)
    if steps and steps.yours:
        return go_to(f"{url(project)}/{TABS[steps.next]}")
    return go_to(f"{url(project)}/{'counts' if project.model_id else 'images'}")


@router.get("/api/v1/docs")
def api_docs() -> Response:
    return render("api_docs.html")


def _list(
    visit: Visit, problem: Exception | None = None, name: str = "", just_deleted: int | None = None
) -> Response:
    mine = projects.list_projects(visit.session, visit.user)
    summaries = [(project, projects.summarise(visit.session, project)) for project in mine]
    deleted = describe(visit.session, deleted_projects.list_deleted(visit.session, visit.user))
    lists = {"summaries": summaries, "deleted": deleted, "just_deleted": just_deleted}
    may = projects.may_create(visit.session, visit.user)
    return render("projects.html", problem, user=visit.user, name=name, may_create=may, **lists)
