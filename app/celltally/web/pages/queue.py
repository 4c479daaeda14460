"""The labelling page. Its script takes cells and saves labels through the REST API."""

from fastapi import APIRouter, Response

from celltally.web.access import AsLabeller, Site
from celltally.web.pages.palette import palette
from celltally.web.pages.rendering import Visit
from celltally.web.pages.revisions import Revision
from celltally.web.pages.standing import standing

router = APIRouter()


@router.get("/queue")
def show_queue(revision: Revision, project: AsLabeller, visit: Visit, site: Site) -> Response:
    if revision.seen:
        return Response(status_code=204)
    now = standing(visit.session, site.folder, project)
    return visit.render(
        "queue", project, now=now, palette=palette(now.stages), revision=revision.now
    )
