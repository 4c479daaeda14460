"""Importing, the thumbnails, and one image with its cells."""

from collections.abc import Sequence
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Form, Response

from celltally.db.tables import Stage
from celltally.imaging.quality import FLAGS
from celltally.services import (
    blinding,
    deleted_images,
    image_tally,
    images,
    imports,
    jobs,
    projects,
    quality,
    reviews,
    stages,
    uploads,
)
from celltally.web.access import AsManager, AsViewer, Reader, RowId, Site
from celltally.web.api.deleting import describe
from celltally.web.pages.paging import page_of
from celltally.web.pages.rendering import Visit, go_to, url

router = APIRouter()
THUMBNAILS = 24


@router.get("/images")
def list_images(
    project: AsViewer,
    visit: Visit,
    session: Reader,
    site: Site,
    page: int = 1,
    show: str = "all",
    deleted: int | None = None,
    restored: bool = False,
) -> Response:
    summary = projects.summarise(session, project)
    flags, reasons = quality.flags(session, project), quality.exclusions(session, project)
    filters = _filters(flags, reasons)
    show = show if show in filters else "all"
    if show == "all":
        shown = page_of(summary.images, page, THUMBNAILS)
        listed = images.list_images(session, project, shown.items.start, THUMBNAILS)
    else:
        shown = page_of(len(filters[show]), page, THUMBNAILS)
        listed = [images.get_image(session, project, id_) for id_ in filters[show][shown.items]]
    return visit.render(
        "images",
        project,
        summary=summary,
        page=shown,
        images=listed,
        flags=flags,
        reasons=reasons,
        filters={"all": summary.images} | {name: len(ids) for name, ids in filters.items()},
        show=show,
        query="" if show == "all" else f"show={quote(show)}&",
        reports=[imports.report(session, project, id_) for id_ in imports.recent(session, project)],
        bins=(bins := deleted_images.list_bins(session, project)),
        just_deleted=describe(session, (each for each in bins if each.id == deleted)),
        restored=restored,
        roots=site.settings.import_roots,
        unfinished=uploads.count_unfinished(session, project, visit.user),
    )


def _filters(flags: dict[int, list[str]], reasons: dict[int, str]) -> dict[str, list[int]]:
    """The ids of the images that each filter shows, for the filters that show any."""
    each = {flag: [id_ for id_, found in flags.items() if flag in found] for flag in FLAGS}
    return {name: ids for name, ids in {**each, "excluded": list(reasons)}.items() if ids}


@router.post("/images/{image_id}/exclusion")
def exclude_image(
    image_id: RowId,
    project: AsManager,
    site: Site,
    reason: Annotated[str, Form()] = "",
    include: Annotated[bool, Form()] = False,
) -> Response:
    with site.database.write() as session:
        quality.exclude_image(session, project, image_id, None if include else reason)
    return go_to(f"{url(project)}/images/{image_id}")


@router.get("/images/{image_id}")
def show_image(
    image_id: RowId, project: AsViewer, visit: Visit, session: Reader, site: Site
) -> Response:
    image = images.get_image(session, project, image_id)
    listed = stages.list_stages(session, project)
    blind = blinding.held_blind(session, project, visit.user)
    return visit.render(
        "image",
        project,
        image=image,
        neighbours=images.neighbours(session, project, image),
        stages=listed,
        marks=_marks(listed),
        shares=image_tally.tally(session, site.folder, project, image, blind),
        flags=quality.flags(session, project).get(image.id, []),
        reason=quality.exclusions(session, project).get(image.id),
        labels_to_review=reviews.count_open(session, project),
        busy=jobs.count_open(session, project) > 0,
    )


def _marks(listed: Sequence[Stage]) -> dict[str, dict[str, str]]:
    """What the viewer writes on a stage's cells: its key, or else its place in the list."""
    return {
        stage.name: {"mark": (stage.key or f"#{place}").upper(), "colour": stage.colour}
        for place, stage in enumerate(listed, 1)
    }
