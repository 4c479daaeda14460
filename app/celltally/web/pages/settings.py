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
    accept_percent: float
    review_percent: float
    count_border: bool = False


@router.get("/settings")
def show_settings(project: AsViewer, visit: Visit, saved: bool = False) -> Response:
    form = SettingsForm.model_validate(
        {
            "learner": project.learner,
            "accept_percent": 100 * project.accept,
            "review_percent": 100 * project.review,
            "count_border": project.count_border,
        }
    )
    return visit.render("settings", project, form=form, saved=saved)


@router.post("/settings")
def save_settings(
    project: AsManager, visit: Visit, site: Site, form: Annotated[SettingsForm, Form()]
) -> Response:
    try:
        with site.database.write() as session:
            projects.change_settings(
                session,
                project,
                learner=form.learner,
                accept=round(form.accept_percent / 100, 6),
                review=round(form.review_percent / 100, 6),
                count_border=form.count_border,
            )
    except MENDABLE as problem:
        return visit.render("settings", project, problem, form=form)
    return go_to(f"{url(project)}/settings?saved=true")
