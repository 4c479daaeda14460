"""Find and measure the cells of stored images."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from celltally.errors import InputError
from celltally.formats.folders.listing import SourceFile
from celltally.formats.images.pictures import read_mask
from celltally.imaging import masks, succession
from celltally.imaging.display import estimate_contrast
from celltally.imaging.outlines import Outlines, central_cell
from celltally.imaging.patches import Patches, cut_patches
from celltally.imaging.segmentation import recipes
from celltally.imaging.segmentation.choices import Choices
from celltally.storage.blocks import ImageCells, save_block
from celltally.storage.folder import DataFolder
from celltally.storage.outlined import (
    Field,
    Origin,
    Outlined,
    OutlinedBatch,
    SetSample,
    Shape,
    as_patches,
)


@dataclass(frozen=True)
class Ruler:
    """How the images of one set are outlined."""

    recipe: dict[str, Any]
    choices: Choices
    one_cell: bool


def calibrate(
    folder: DataFolder, sample: SetSample, choices: Choices
) -> tuple[dict[str, Any], list[list[float]]]:
    """The recipe and the contrast for the set that the sample was drawn from."""
    images = [pixels.load(folder) for pixels in sample.images]
    recipe = recipes.calibrate(images, sample.colour, sample.one_cell, choices, sample.channels)
    return recipe, estimate_contrast(images, sample.colour)


def outline_fields(folder: DataFolder, ruler: Ruler, fields: Sequence[Field]) -> OutlinedBatch:
    """The fields are of one set, so they have the same features and can share a block."""
    from celltally.imaging.features import measure  # starts Numba, which only tasks need

    batch, found = OutlinedBatch(), []
    for field in fields:
        try:
            pixels = field.pixels.load(folder)
            outlines, origin = _outline(field, pixels, ruler)
            measured = measure(pixels, outlines)
        except InputError as error:
            batch.failures[field.image_id] = str(error)
            continue
        patches = cut_patches(outlines, measured.numbers, measured.boxes)
        found.append(ImageCells(patches, measured.centres, measured.on_border, measured.values))
        batch.images.append(_outlined(folder, field, origin, outlines, measured.numbers))
    if found:
        batch.block = save_block(folder, measured.names, found)
        batch.cells = np.array(batch.block.cells(folder))
    return batch


def _outline(field: Field, pixels: NDArray[Any], ruler: Ruler) -> tuple[Outlines, Origin]:
    if field.mask or field.nucleus_mask:
        return _from_masks(field, pixels, ruler), "mask"
    return recipes.segment(pixels, ruler.recipe, ruler.choices), "found"


def _outlined(
    folder: DataFolder, field: Field, origin: Origin, outlines: Outlines, numbers: NDArray[Any]
) -> Outlined:
    if (before := field.before) is None:
        return Outlined(field, origin, len(numbers), {}, {}, {})
    old = before.block.patches(folder, before.first_row, before.count)
    successors, causes, returned = succeed(old, before.in_review, outlines.cells, numbers)
    given_up = {at: (cause, Shape.of(old, at)) for at, cause in causes.items()}
    return Outlined(field, origin, len(numbers), successors, given_up, returned)


def succeed(
    old: Patches, in_review: dict[int, Shape], cells: NDArray[np.int32], numbers: NDArray[Any]
) -> tuple[dict[int, int], dict[int, str], dict[int, int]]:
    """Each old outline's new position or why it has none, and those of the cells in review."""
    pairs = succession.overlaps(old, cells, numbers)
    found, causes = succession.successors(pairs, len(old.numbers))
    back: Sequence[int] = []
    if in_review:
        pairs = succession.overlaps(as_patches([*in_review.values()]), cells, numbers)
        back = succession.returned(pairs, len(in_review)).tolist()
    return (
        {at: new for at, new in enumerate(found.tolist()) if new != succession.NONE},
        {at: causes[at] for at in np.flatnonzero(found == succession.NONE).tolist()},
        {c: new for c, new in zip(in_review, back, strict=True) if new != succession.NONE},
    )


def _from_masks(field: Field, pixels: NDArray[Any], ruler: Ruler) -> Outlines:
    """The mask that was not given is found from the one that was."""
    cells, nuclei = (_load(file, pixels, ruler) for file in (field.mask, field.nucleus_mask))
    if cells is None:
        assert nuclei is not None
        outlines = Outlines(recipes.grow_cells(pixels, ruler.recipe, nuclei), nuclei)
    elif nuclei is None:
        outlines = Outlines(cells, recipes.find_nuclei(pixels, ruler.recipe, cells))
    else:
        outlines = masks.pair(cells, nuclei)
    return central_cell(outlines) if ruler.one_cell else outlines


def _load(file: SourceFile | None, pixels: NDArray[Any], ruler: Ruler) -> NDArray[np.int32] | None:
    if file is None:
        return None
    try:
        mask = read_mask(file.path)
    except InputError as error:
        raise InputError(f"Its mask {file.name} cannot be used. {error}") from error
    if mask.shape != pixels.shape[1:]:
        sizes = [" × ".join(map(str, array.shape[:-3:-1])) for array in (mask, pixels)]
        raise InputError(f"Its mask {file.name} is {sizes[0]} pixels, but it is {sizes[1]}.")
    return mask if ruler.one_cell else masks.as_objects(mask)
