"""Importing, the thumbnails, and one image with its cells."""

from collections import defaultdict

from fastapi import APIRouter, Response

from celltally.services import images, imports, projects, stages
from celltally.services.cells import CellReader, CellRow
from celltally.web.access import AsViewer, Reader, RowId, Site
from celltally.web.pages.paging import page_of
from celltally.web.pages.rendering import Visit

router = APIRouter()
THUMBNAILS = 24
MOST_MARKS = 10_000  # more would be too small to read, and slow to draw


@router.get("/images")
def list_images(
    project: AsViewer, visit: Visit, session: Reader, site: Site, page: int = 1
) -> Response:
    summary = projects.summarise(session, project)
    shown = page_of(summary.images, page, THUMBNAILS)
    return visit.render(
        "images",
        project,
        summary=summary,
        page=shown,
        images=images.list_images(session, project, shown.items.start, THUMBNAILS),
        reports=[imports.report(session, project, id_) for id_ in imports.recent(session, project)],
        stages=stages.list_stages(session, project),
        roots=site.settings.import_roots,
    )


@router.get("/images/{image_id}")
def show_image(
    image_id: RowId, project: AsViewer, visit: Visit, session: Reader, site: Site
) -> Response:
    image = images.get_image(session, project, image_id)
    by_stage: dict[str | None, list[CellRow]] = defaultdict(list)
    for cell in CellReader(session, site.folder, project).of_image(image):
        by_stage[cell.stage].append(cell)
    return visit.render(
        "image",
        project,
        image=image,
        neighbours=images.neighbours(session, project, image),
        stages=stages.list_stages(session, project),
        by_stage=by_stage,
        marked=image.cell_count <= MOST_MARKS,
    )
