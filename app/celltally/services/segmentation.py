"""A project's segmentation settings, and the sets of images that they are applied to."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from math import prod

import numpy as np
from sqlalchemy import ColumnElement, func, select, update
from sqlalchemy.orm import Session

from celltally.db.batches import weighed_batches
from celltally.db.tables import Image, ImageSet, Project
from celltally.errors import InputError
from celltally.imaging.segmentation.choices import Choices
from celltally.services import jobs, reviews
from celltally.services.images import in_project, need_pixels, stored_pixels
from celltally.storage.outlined import SetSample

SAMPLE_PIXELS = 16_000_000
SAMPLE_FIELDS = 200


@dataclass(frozen=True)
class SetSummary:
    images: int
    method: str
    diameter: float  # pixels


@dataclass(frozen=True)
class Status:
    sets: list[SetSummary]
    from_masks: int  # these three count images
    edited: int
    outdated: int  # still outlined with earlier settings
    labels_to_review: int


def choices(project: Project) -> Choices:
    return Choices(**project.segmentation)


def apply(session: Session, project: Project, new: Choices, replace_edited: bool = False) -> None:
    """Outline the images again. People's own masks stay, and so do corrected images by default."""
    change(session, project, new)
    if replace_edited:
        edited = update(Image).filter_by(project_id=project.id, outline_origin="edited")
        session.execute(edited.values(outline_origin="found"))
    jobs.enqueue(session, project, "segment")


def change(session: Session, project: Project, new: Choices) -> None:
    need_pixels(project)
    check_channel(project, new)
    project = session.get_one(Project, project.id)
    project.segmentation = asdict(new)
    project.outline_version += 1


def check_channel(project: Project, new: Choices) -> None:
    if new.nucleus_channel is not None and not 0 <= new.nucleus_channel < len(project.channels):
        raise InputError(f"The project's images have no channel {new.nucleus_channel + 1}.")


def outdated(project: Project) -> ColumnElement[bool]:
    older = Image.outline_version != project.outline_version
    return in_project(project) & older & (Image.outline_origin == "found")


def basis(image_set: ImageSet, chosen: Choices) -> Choices:
    """What a set's recipe depends on. A grey image among colour ones has one channel only."""
    channel = chosen.nucleus_channel if len(image_set.channels) > 1 else None
    return Choices(chosen.method, channel)


def has_recipe(image_set: ImageSet, chosen: Choices) -> bool:
    return image_set.recipe_basis == asdict(basis(image_set, chosen))


def sample_of(session: Session, image_set: ImageSet) -> SetSample:
    members = select(Image.id).filter_by(set_id=image_set.id).order_by(Image.id)
    present = session.scalars(members.filter_by(project_id=image_set.project_id)).all()
    ids = present or session.scalars(members).all()  # all were deleted while the job ran
    drawn = np.random.default_rng(0).permutation(ids)[:SAMPLE_FIELDS].tolist()
    by_id = {image.id: image for image in session.scalars(select(Image).where(Image.id.in_(drawn)))}
    stored = (stored_pixels(by_id[image_id]) for image_id in drawn)
    images = next(weighed_batches(stored, lambda p: prod(p.shape), SAMPLE_PIXELS, SAMPLE_FIELDS))
    return SetSample(tuple(images), tuple(image_set.channels), image_set.colour, image_set.one_cell)


def varied_images(session: Session, project: Project, count: int) -> Sequence[Image]:
    """From each set, and from sparse fields to crowded ones."""
    order = (Image.set_id, Image.cell_count, Image.id)
    shown = in_project(project) & Image.pixels_key.is_not(None)
    ids = session.scalars(select(Image.id).where(shown).order_by(*order)).all()
    places = np.linspace(0, len(ids) - 1, min(count, len(ids))).round().astype(int)
    return session.scalars(
        select(Image).where(Image.id.in_([ids[i] for i in places])).order_by(*order)
    ).all()


def status(session: Session, project: Project) -> Status:
    kinds = (Image.outline_origin == "mask", Image.outline_origin == "edited", outdated(project))
    sums = select(Image.set_id, func.count(), *(func.count().filter(kind) for kind in kinds))
    rows = session.execute(sums.where(in_project(project)).group_by(Image.set_id)).all()
    recipes = select(ImageSet.id, ImageSet.recipe).where(ImageSet.id.in_([row[0] for row in rows]))
    sizes = {row[0]: row[1] for row in rows}
    sets = [
        SetSummary(sizes[id_], recipe["method"], recipe["diameter"])
        for id_, recipe in session.execute(recipes.order_by(ImageSet.id))
    ]
    from_masks, edited, older = (sum(int(row[at] or 0) for row in rows) for at in (2, 3, 4))
    sets.sort(key=lambda each: -each.images)
    return Status(sets, from_masks, edited, older, reviews.count_open(session, project))
