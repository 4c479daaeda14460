"""The cells behind a bar, a well or a number of the counts."""

from dataclasses import asdict
from typing import Annotated

from fastapi import APIRouter, Depends, Response

from celltally.services.census import census
from celltally.services.gallery import Filter, Gallery
from celltally.web.access import AsViewer, Site
from celltally.web.pages.paging import page_of
from celltally.web.pages.rendering import Visit

router = APIRouter()
CELLS_PER_PAGE = 48


@router.get("/cells")
def show_cells(
    project: AsViewer, visit: Visit, site: Site, wanted: Annotated[Filter, Depends()], page: int = 1
) -> Response:
    gallery = Gallery(visit.session, site.folder, project, wanted)
    shown = page_of(gallery.total, page, CELLS_PER_PAGE)
    return visit.render(
        "gallery",
        project,
        wanted={key: name for key, name in asdict(wanted).items() if name},
        total=gallery.total,
        page=shown,
        cells=gallery.cells(shown.items.start, CELLS_PER_PAGE),
        stages={stage.name: stage for stage in census(visit.session, site.folder, project).stages},
    )
