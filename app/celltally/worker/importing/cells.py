"""Second step of an import: from stored pixels to cells."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import insert, select, update
from sqlalchemy.orm import Session

from celltally.compute.measuring import Field, MeasuredBatch, calibrate, measure_fields
from celltally.db.batches import weighed_batches
from celltally.db.tables import Block, Cell, Image, ImageSet
from celltally.services import imports
from celltally.services.images import stored_pixels
from celltally.services.imports import Note
from celltally.storage.blocks import StoredBlock
from celltally.worker.run import Run

BATCH_PIXELS = 2_000_000
BATCH_FIELDS = 256
SAMPLE_PIXELS = 16_000_000
SAMPLE_FIELDS = 200
CROP_CELLS = 2.2  # a crop's side, in typical cell widths
CRASHED = "Finding its cells ended the worker process: it may be too large for this computer."


def find_cells(run: Run, import_id: int) -> None:
    with run.read() as session:
        waiting = select(Image).filter_by(import_id=import_id, block_id=None).order_by(Image.id)
        images = session.scalars(waiting).all()
    run.begin_step("Finding cells", len(images))
    kinds = defaultdict(list)
    for image in images:
        kinds[f"{len(image.channels)} × {image.dtype}"].append(image)
    for kind, members in kinds.items():
        _measure(run, _image_set(run, kind, members), members)


def _image_set(run: Run, kind: str, images: Sequence[Image]) -> ImageSet:
    """Later images of a kind join the first ones' set, and so are measured with the same ruler."""
    with run.read() as session:
        project = run.project(session)
        known = session.scalar(select(ImageSet).filter_by(project_id=project.id, kind=kind))
    if known:
        return known
    shuffled = (stored_pixels(images[i]) for i in np.random.default_rng(0).permutation(len(images)))
    sample = next(weighed_batches(shuffled, lambda p: prod(p.shape), SAMPLE_PIXELS, SAMPLE_FIELDS))
    channel = min(project.nucleus_channel or 0, len(images[0].channels) - 1)
    recipe, contrast = run.call(partial(calibrate, run.folder, sample, images[0].colour, channel))
    with run.write() as session:
        image_set = ImageSet(project_id=project.id, kind=kind, recipe=recipe, contrast=contrast)
        session.add(image_set)
    return image_set


def _measure(run: Run, image_set: ImageSet, images: Sequence[Image]) -> None:
    fields = [Field(image.id, stored_pixels(image), image.one_cell) for image in images]
    batches = weighed_batches(fields, lambda f: prod(f.pixels.shape), BATCH_PIXELS, BATCH_FIELDS)
    task = partial(measure_fields, run.folder, image_set.recipe)
    for done, batch in run.map_batches(task, batches, _crashed):
        cells = np.array(batch.block.cells(run.folder)) if batch.block else None
        with run.write(advance=done) as session:
            for image_id, cause in batch.failures.items():
                _refuse(session, session.get_one(Image, image_id), cause)
            if batch.block and cells is not None:
                _save(
                    session,
                    session.get_one(ImageSet, image_set.id),
                    batch.block,
                    batch.counts,
                    cells,
                )


def _crashed(field: Field) -> MeasuredBatch:
    return MeasuredBatch(failures={field.image_id: CRASHED})


def _refuse(session: Session, image: Image, cause: str) -> None:
    imports.add_notes(session, image.import_id, [Note("failed", image.name, cause)])
    session.delete(image)


def _save(
    session: Session,
    image_set: ImageSet,
    stored: StoredBlock,
    counts: dict[int, int],
    cells: NDArray[Any],
) -> None:
    block = Block(project_id=image_set.project_id, key=stored.key, columns_key=stored.columns_key)
    session.add(block)
    session.flush()
    spans, rows, first_row = [], [], 0
    for image_id, count in counts.items():
        own = cells[first_row : first_row + count]
        place = {"set_id": image_set.id, "block_id": block.id, "first_row": first_row}
        sizes = {"cell_count": count, "border_count": int(own["on_border"].sum())}
        spans.append({"id": image_id, **place, **sizes})
        rows += _cell_rows(image_id, own)
        first_row += count
    session.execute(update(Image), spans)
    if rows:
        session.connection().execute(insert(Cell), rows)
        widths = (cells["box"][:, 2:] - cells["box"][:, :2]).max(axis=1)
        image_set.crop_side = image_set.crop_side or round(CROP_CELLS * float(np.median(widths)))


def _cell_rows(image_id: int, cells: NDArray[Any]) -> list[dict[str, Any]]:
    records = cells[["number", "x", "y", "on_border"]].tolist()
    return [
        {"image_id": image_id, "position": i, "number": number, "x": x, "y": y, "on_border": edge}
        for i, (number, x, y, edge) in enumerate(records)
    ]
