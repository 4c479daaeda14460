"""From stored pixels to cells: for new images, and again after the settings change."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from math import prod

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from celltally.compute.outlining import Ruler, calibrate, outline_fields
from celltally.db.batches import weighed_batches
from celltally.db.tables import Image, ImageSet
from celltally.errors import InputError
from celltally.formats.folders.fields import SourceFile
from celltally.imaging.segmentation.choices import Choices
from celltally.services import jobs, outlines, segmentation
from celltally.storage.outlined import Field, OutlinedBatch
from celltally.worker.run import Run

BATCH_PIXELS = 2_000_000
BATCH_FIELDS = 256
CROP_CELLS = 2.2  # a crop's side, in typical cell widths
CRASHED = "Finding its cells ended the worker process: it may be too large for this computer."

Masks = Mapping[int, Mapping[str, SourceFile]]  # by image id: `mask` and `nucleus_mask`


def run_segmenting(run: Run) -> None:
    with run.read() as session:
        wanted = select(Image).where(segmentation.outdated(run.project(session)))
        images = session.scalars(wanted.order_by(Image.id)).all()
    failures = dict(outline_images(run, images, {}))
    with run.write() as session:
        then = jobs.enqueue(session, run.project(session), "train")
        if not failures:
            run.finish(session, then)
    if failures:
        first = next(image for image in images if image.id in failures)
        raise InputError(
            f"Images that keep their earlier outlines: {len(failures):,}. "
            f"{first.name}: {failures[first.id]}"
        )


def outline_images(run: Run, images: Sequence[Image], masks: Masks) -> Iterator[tuple[int, str]]:
    """Saves as it goes, and yields the id of each image that failed, with the cause."""
    run.begin_step("Finding cells", len(images))
    by_set = defaultdict(list)
    for image in images:
        by_set[image.set_id or 0].append(image)
    for set_id, members in by_set.items():
        ruler, version = _ruler(run, set_id)
        with run.read() as session:
            fields = outlines.fields(session, run.project(session), members)
        fields = [replace(field, **masks.get(field.image_id, {})) for field in fields]  # type: ignore[arg-type]
        batches = weighed_batches(fields, _pixel_count, BATCH_PIXELS, BATCH_FIELDS)
        task = partial(outline_fields, run.folder, ruler)
        for done, batch in run.map_batches(task, batches, _crashed):
            with run.write(advance=done) as session:
                outlines.save(session, run.project(session), batch, version)
                _size_crops(session.get_one(ImageSet, set_id), batch)
            yield from batch.failures.items()


def _ruler(run: Run, set_id: int) -> tuple[Ruler, int]:
    """A set's recipe is estimated once, so images that join it later are measured alike."""
    with run.read() as session:
        project, image_set = run.project(session), session.get_one(ImageSet, set_id)
        chosen = segmentation.choices(project)
        known = segmentation.has_recipe(image_set, chosen)
        sample = None if known else segmentation.sample_of(session, image_set)
    if sample:
        basis = segmentation.basis(image_set, chosen)
        recipe, contrast = run.call(partial(calibrate, run.folder, sample, basis))
        with run.write() as session:
            image_set = session.get_one(ImageSet, set_id)
            image_set.recipe, image_set.contrast, image_set.crop_side = recipe, contrast, None
            image_set.recipe_basis = asdict(_pin_channel(run, session, image_set, basis))
    return Ruler(image_set.recipe, chosen, image_set.one_cell), project.outline_version


def _pin_channel(run: Run, session: Session, image_set: ImageSet, basis: Choices) -> Choices:
    """The nucleus channel that was found in the first set holds for the project's others."""
    project, found = run.project(session), image_set.recipe["nucleus_channel"]
    chosen = segmentation.choices(project)
    if chosen.nucleus_channel is not None or len(image_set.channels) == 1 or image_set.colour:
        return basis
    project.segmentation = asdict(replace(chosen, nucleus_channel=found))
    return replace(basis, nucleus_channel=found)


def _size_crops(image_set: ImageSet, batch: OutlinedBatch) -> None:
    if image_set.crop_side is None and len(batch.cells):
        widths = (batch.cells["box"][:, 2:] - batch.cells["box"][:, :2]).max(axis=1)
        image_set.crop_side = round(CROP_CELLS * float(np.median(widths)))


def _pixel_count(field: Field) -> int:
    return prod(field.pixels.shape)


def _crashed(field: Field) -> OutlinedBatch:
    return OutlinedBatch(failures={field.image_id: CRASHED})
