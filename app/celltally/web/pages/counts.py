"""The lab manager's page."""

from itertools import groupby

from fastapi import APIRouter, Response
from sqlalchemy.orm import Session

from celltally.db.tables import Project
from celltally.services import counts, images, samples, stages
from celltally.web.access import AsViewer, Reader, Site
from celltally.web.pages.paging import page_of
from celltally.web.pages.rendering import Visit
from celltally.web.pages.standing import standing

router = APIRouter()
GROUPS_PER_PAGE = 50


@router.get("/counts")
def show_counts(
    project: AsViewer,
    visit: Visit,
    session: Reader,
    site: Site,
    by: counts.By | None = None,
    page: int = 1,
) -> Response:
    groupings = _groupings(session, project)
    by = by if by in groupings else groupings[0]
    counted = counts.count(session, site.folder, project, by)
    shown = page_of(len(counted.groups), page, GROUPS_PER_PAGE)
    rows = counted.rows(shown.items)
    pictured = images.list_images(session, project, shown.items.start, GROUPS_PER_PAGE)
    return visit.render(
        "counts",
        project,
        now=standing(session, site.folder, project),
        parents=stages.parents(counted.stages),
        groupings=groupings,
        by=by,
        page=shown,
        groups=[list(group) for _, group in groupby(rows, lambda row: row.group)],
        image_ids={image.name: image.id for image in pictured} if by == "image" else {},
    )


def _groupings(session: Session, project: Project) -> list[counts.By]:
    """Those that this project has, the coarsest first."""
    known = samples.by_id(session, project).values()
    present: dict[counts.By, bool] = {
        "treatment": any(map(samples.treatment_name, known)),
        "well": any(map(samples.well_name, known)),
        "image": True,
    }
    return [by for by in present if present[by]]
