"""The gallery: cells by filter or by likeness, to look at and to relabel."""

from dataclasses import asdict
from typing import Annotated

from fastapi import APIRouter, Depends, Response
from sqlalchemy import select
from sqlalchemy.orm import Session

from celltally.db.tables import Image, Project, Sample, User, Vote
from celltally.services import blinding, images, labels, samples, stages
from celltally.services.gallery import Filter, Gallery
from celltally.web.access import AsViewer, Site
from celltally.web.pages.paging import page_of
from celltally.web.pages.rendering import Visit

router = APIRouter()
CELLS_PER_PAGE = 48
IMAGES_SUGGESTED = 500


@router.get("/cells")
def show_cells(
    project: AsViewer, visit: Visit, site: Site, wanted: Annotated[Filter, Depends()], page: int = 1
) -> Response:
    gallery = Gallery(visit.session, site.folder, project, wanted)
    shown = page_of(gallery.total, page, CELLS_PER_PAGE)
    found = gallery.cells(shown.items.start, CELLS_PER_PAGE)
    blind = blinding.held_blind(visit.session, project, visit.user)
    cells = [blinding.veiled(c, blind) for c in found if not (wanted.tells and c.id in blind)]
    given = asdict(wanted).items()
    return visit.render(
        "gallery",
        project,
        wanted={key: v for key, v in given if v not in (None, "") and v is not False},
        gallery=gallery,
        page=shown,
        cells=cells,
        withheld=len(found) - len(cells),
        answers=labels.answers_of(visit.session, visit.user, [cell.id for cell in cells]),
        stages={stage.name: stage for stage in stages.list_stages(visit.session, project)},
        choices=_choices(visit.session, project),
    )


def _choices(session: Session, project: Project) -> dict[str, list[str]]:
    """The names that each filter can take."""
    ours = select(Image.sample_id).where(images.in_project(project))
    order = (Sample.treatment, Sample.dose)
    imaged = session.scalars(select(Sample).where(Sample.id.in_(ours)).order_by(*order)).all()
    counted = set(session.scalars(ours.where(Image.excluded.is_(None)).distinct()))
    treated = (each for each in imaged if each.id in counted and not each.excluded)
    wells = sorted(imaged, key=lambda each: (each.plate, len(each.well or ""), each.well or ""))
    voters = select(User.name).where(
        User.id.in_(select(Vote.user_id).filter_by(project_id=project.id))
    )
    names = select(Image.name).where(images.in_project(project)).order_by(Image.id)
    return {
        "treatment": list(dict.fromkeys(filter(None, map(samples.treatment_name, treated)))),
        "well": list(filter(None, map(samples.well_name, wells))),
        "labeller": list(session.scalars(voters.order_by(User.folded_name))),
        "image": list(session.scalars(names.limit(IMAGES_SUGGESTED))),
    }
