"""The labelling page. Its script takes cells and saves labels through the REST API."""

from fastapi import APIRouter, Response

from celltally.web.access import AsLabeller, Site
from celltally.web.pages.rendering import Visit
from celltally.web.pages.standing import standing

router = APIRouter()


@router.get("/queue")
def show_queue(project: AsLabeller, visit: Visit, site: Site) -> Response:
    return visit.render("queue", project, now=standing(visit.session, site.folder, project))
