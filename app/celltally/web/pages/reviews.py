"""Placing the labels whose cell lost its outline, one at a time."""

from typing import Annotated

from fastapi import APIRouter, Form, Response
from pydantic import BaseModel

from celltally.db.tables import Project
from celltally.errors import InputError, NotFoundError
from celltally.services import images, reviews, stages
from celltally.services.cells import CellReader
from celltally.web.access import AsLabeller, RowId, Site
from celltally.web.api.bodies import CellId
from celltally.web.pages.paging import page_of
from celltally.web.pages.rendering import Visit, go_to, url

router = APIRouter()


class HeirsForm(BaseModel):
    cells: list[CellId] = []
    to_none: bool = False


@router.get("/reviews")
def show_review(project: AsLabeller, visit: Visit, site: Site, page: int = 1) -> Response:
    return _render(project, visit, site, page)


@router.post("/reviews/{cell_id}")
def settle(
    cell_id: RowId,
    project: AsLabeller,
    visit: Visit,
    site: Site,
    form: Annotated[HeirsForm, Form()],
    page: int = 1,
) -> Response:
    try:
        if not (form.cells or form.to_none):
            raise InputError("Tick the cells that should get the label, or give it to none.")
        with site.database.write() as session:
            heirs = [] if form.to_none else form.cells
            reviews.settle(session, project, visit.user, cell_id, heirs)
    except (InputError, NotFoundError) as problem:
        return _render(project, visit, site, page, problem)
    return go_to(f"{url(project)}/reviews?page={page}")


def _render(
    project: Project, visit: Visit, site: Site, page: int, problem: Exception | None = None
) -> Response:
    session = visit.session
    shown = page_of(reviews.count_open(session, project), page, 1)
    listed = reviews.list_open(session, site.folder, project, shown.items.start, 1)
    if not listed:
        return visit.render("reviews", project, problem)
    review = listed[0]
    image = images.get_image(session, project, review.image_id)
    cells = CellReader(session, site.folder, project).of_image(image)
    return visit.render(
        "reviews",
        project,
        problem,
        page=shown,
        review=review,
        candidates=[cell for cell in cells if cell.id in review.candidates],
        stages={stage.name: stage for stage in stages.list_stages(session, project)},
    )
