"""One cell, and all that people have said of it."""

from typing import Annotated

from fastapi import APIRouter, Form, Response

from celltally import limits
from celltally.services import history, images
from celltally.web.access import AsLabeller, AsViewer, RowId, Site
from celltally.web.pages.rendering import Visit, go_to, url

router = APIRouter()


@router.get("/cells/{cell_id}")
def show_cell(cell_id: RowId, project: AsViewer, visit: Visit) -> Response:
    cell, image = images.get_cell(visit.session, project, cell_id)
    logged = history.of_cell(visit.session, project, cell_id, visit.user)
    return visit.render("cell", project, cell=cell, image=image, history=logged)


@router.post("/cells/{cell_id}/notes")
def save_note(
    cell_id: RowId,
    project: AsLabeller,
    visit: Visit,
    site: Site,
    text: Annotated[str, Form(max_length=limits.NOTE_LENGTH)] = "",
) -> Response:
    with site.database.write() as session:
        history.set_note(session, project, visit.user, cell_id, text)
    return go_to(f"{url(project)}/cells/{cell_id}")
