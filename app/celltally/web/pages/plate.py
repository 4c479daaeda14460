"""The experiment's layout. Its script draws it from the REST API."""

from fastapi import APIRouter, Response

from celltally.formats.wells import PLATES
from celltally.services import stages
from celltally.web.access import AsViewer
from celltally.web.pages.rendering import Visit

router = APIRouter()


@router.get("/plate")
def show_plate(project: AsViewer, visit: Visit) -> Response:
    return visit.render("plate", project, shapes=PLATES, palette=stages.PALETTE)
