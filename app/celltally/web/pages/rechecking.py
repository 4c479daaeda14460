"""A second look at labelled cells: those that the model doubts, or one square of its matrix."""

from dataclasses import asdict

from fastapi import APIRouter, Response

from celltally.db.tables import Project
from celltally.services import doubts, models, stages
from celltally.web.access import AsViewer, RowId, Site
from celltally.web.pages.paging import page_of
from celltally.web.pages.palette import palette
from celltally.web.pages.rendering import Visit, go_to, url

router = APIRouter()
CELLS_PER_PAGE = 96


@router.get("/model/doubts")
def show_doubts(project: AsViewer, visit: Visit, site: Site) -> Response:
    """It has no pages: a label that was looked at leaves the list, and the next ones move up."""
    if not models.published(visit.session, project):
        return go_to(f"{url(project)}/model")
    doubted = doubts.doubted(visit.session, site.folder, project, slice(CELLS_PER_PAGE))
    return _page(visit, project, doubted)


@router.get("/model/confused/{label}/{predicted}")
def show_square(
    label: RowId, predicted: RowId, project: AsViewer, visit: Visit, site: Site, page: int = 1
) -> Response:
    if not models.published(visit.session, project):
        return go_to(f"{url(project)}/model")
    square = [stages.get_stage(visit.session, project, id_) for id_ in (label, predicted)]
    every = doubts.confused(visit.session, site.folder, project, label, predicted, slice(None))
    shown = page_of(every.total, page, CELLS_PER_PAGE)
    listed = doubts.JudgedList(every.total, every.cells[shown.items])
    return _page(visit, project, listed, square=square, page=shown)


def _page(visit: Visit, project: Project, listed: doubts.JudgedList, **context: object) -> Response:
    choices = palette(stages.list_stages(visit.session, project))
    return visit.render("recheck", project, None, palette=choices, **asdict(listed), **context)
