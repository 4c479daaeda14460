"""The administrators' page of every project's jobs, and of disk use."""

from fastapi import APIRouter, Response

from celltally.services import disk_use, health, jobs
from celltally.web.access import AsAdministrator, Reader, Site
from celltally.web.pages.rendering import render

router = APIRouter()


@router.get("/server")
def show_server(user: AsAdministrator, session: Reader, site: Site, disk: bool = True) -> Response:
    """The list of jobs keeps itself up to date without `disk`, which looks at every file."""
    ailment = health.ailment(session, site.folder)
    use = disk_use.measure(session, site) if disk and site.folder.identity() else None
    listed = jobs.list_all_jobs(session)
    return render("account/server.html", user=user, ailment=ailment, jobs=listed, use=use)
