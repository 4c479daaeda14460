"""A project's settings."""

from typing import Annotated

from fastapi import APIRouter, Form, Response
from pydantic import BaseModel

from celltally.services import projects
from celltally.web.access import AsManager, AsViewer, Site
from celltally.web.pages.rendering import MENDABLE, Visit, go_to, url

router = APIRouter()


class SettingsForm(BaseModel):
    learner: projects.Learner
    count_border: bool = False


@router.get("/settings")
def show_settings(project: AsViewer, visit: Visit, saved: bool = False) -> Response:
    return visit.render("settings", project, saved=saved)


@router.post("/settings")
def save_settings(
    project: AsManager, site: Site, form: Annotated[SettingsForm, Form()]
) -> Response:
    with site.database.write() as session:
        projects.change_settings(session, project, **form.model_dump())
    return go_to(f"{url(project)}/settings?saved=true")


@router.post("/rename")
def rename_project(
    project: AsManager, visit: Visit, site: Site, new_name: Annotated[str, Form()] = ""
) -> Response:
    try:
        with site.database.write() as session:
            return go_to(f"{url(projects.rename(session, project, new_name))}/settings")
    except MENDABLE as problem:
        return visit.render("settings", project, problem, new_name=new_name)
