"""Importing, the thumbnails, and one image with its cells."""

from collections import defaultdict

from fastapi import APIRouter, Response

from celltally.services import images, imports, jobs, projects, reviews, stages
from celltally.services.cells import CellReader, CellRow
from celltally.web.access import AsViewer, Reader, RowId, Site
from celltally.web.pages.paging import page_of
from celltally.web.pages.rendering import Visit

router = APIRouter()
THUMBNAILS = 24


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
    listed = stages.list_stages(session, project)
    return visit.render(
        "image",
        project,
        image=image,
        neighbours=images.neighbours(session, project, image),
        stages=listed,
        marks={stage.name: {"key": stage.key, "colour": stage.colour} for stage in listed},
        by_stage=by_stage,
        labels_to_review=reviews.count_open(session, project),
        busy=jobs.count_open(session, project) > 0,
    )
