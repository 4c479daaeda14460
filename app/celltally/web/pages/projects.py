"""The list of projects, and the other pages that belong to no project."""

from typing import Annotated

from fastapi import APIRouter, Form, Response

from celltally.services import projects
from celltally.web.access import AsViewer, Reader, SignedIn, Site
from celltally.web.pages.rendering import MENDABLE, Visit, go_to, render, url

router = APIRouter()


@router.get("/")
def list_projects(visit: Visit) -> Response:
    return _list(visit)


@router.post("/projects")
def create_project(
    visit: Visit, site: Site, user: SignedIn, name: Annotated[str, Form()] = ""
) -> Response:
    try:
        with site.database.write() as session:
            project = projects.create_project(session, name, user)
    except MENDABLE as problem:
        return _list(visit, problem, name)
    return go_to(f"{url(project)}/images")


@router.get("/projects/{name}")
def open_project(project: AsViewer, session: Reader) -> Response:
    has_model = projects.summarise(session, project).model is not None
    return go_to(f"{url(project)}/{'counts' if has_model else 'images'}")


@router.get("/api/v1/docs")
def api_docs() -> Response:
    return render("api_docs.html")


def _list(visit: Visit, problem: Exception | None = None, name: str = "") -> Response:
    mine = projects.list_projects(visit.session, visit.user)
    summaries = [(project, projects.summarise(visit.session, project)) for project in mine]
    return render("projects.html", problem, user=visit.user, summaries=summaries, name=name)
