"""Show what some settings would find in the middle of a field, and save nothing."""

from functools import lru_cache
from typing import Any

import numpy as np

from celltally.imaging import display
from celltally.imaging.segmentation import recipes
from celltally.imaging.segmentation.choices import Choices
from celltally.storage.folder import DataFolder
from celltally.storage.outlined import SetSample
from celltally.storage.pixels import StoredPixels

SHOWN_CELLS = 24  # the side of the part that is shown, in cell widths,
SHOWN_PIXELS = 512  # and at least this
FIELD_SIZE, CROP_SIZE = 640, 192  # near their size on the page, or thin lines would fade


def preview(
    folder: DataFolder,
    image: StoredPixels,
    look: display.Look,
    recipe: dict[str, Any],
    choices: Choices,
    one_cell: bool,
) -> tuple[bytes, int]:
    """A PNG, and the number of cells in it. Cells are found in a margin around it too."""
    side = max(SHOWN_PIXELS, round(SHOWN_CELLS * recipe["diameter"]))
    pixels = image.load(folder)
    if one_cell:
        side = max(pixels.shape)
    pixels = _middle(pixels, side + side // 2)
    outlines = recipes.segment(pixels, recipe, choices)
    cells, nuclei = _middle(outlines.cells, side), _middle(outlines.nuclei, side)
    picture = display.draw_field(_middle(pixels, side), look, CROP_SIZE if one_cell else FIELD_SIZE)
    display.draw_outlines(picture, cells, nuclei)
    return display.as_png(picture), len(np.unique(cells[cells > 0]))


@lru_cache(maxsize=64)
def trial_recipe(folder: DataFolder, sample: SetSample, choices: Choices) -> dict[str, Any]:
    images = [pixels.load(folder) for pixels in sample.images]
    return recipes.calibrate(images, sample.colour, sample.one_cell, choices, sample.channels)


def _middle(array: Any, side: int) -> Any:
    top, left = (max(length - side, 0) // 2 for length in array.shape[-2:])
    return array[..., top : top + side, left : left + side]
