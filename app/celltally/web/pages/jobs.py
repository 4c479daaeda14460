"""Watching jobs, cancelling them and trying them again."""

from contextlib import suppress
from typing import Literal

from fastapi import APIRouter, Response

from celltally.errors import ConflictError
from celltally.services import health, jobs
from celltally.web.access import AsManager, AsViewer, RowId, Site
from celltally.web.pages.rendering import Visit, go_to, url

router = APIRouter()
ACTIONS = {"cancel": jobs.cancel, "retry": jobs.retry}


@router.get("/jobs")
def list_jobs(project: AsViewer, visit: Visit, site: Site) -> Response:
    # On a full disk, a job cannot save why it waits.
    ailment = health.ailment(visit.session, site.folder)
    return visit.render(
        "jobs", project, jobs=jobs.list_jobs(visit.session, project), ailment=ailment
    )


@router.post("/jobs/{job_id}/{action}")
def act_on_job(
    job_id: RowId,
    action: Literal["cancel", "retry"],
    project: AsManager,
    site: Site,
    back: Literal["jobs", "images", "outlines"] = "jobs",
) -> Response:
    # A job may change its state just before the click; the page then shows what became of it.
    with suppress(ConflictError), site.database.write() as session:
        ACTIONS[action](session, project, job_id)
    return go_to(f"{url(project)}/{back}")
