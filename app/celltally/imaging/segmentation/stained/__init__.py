"""Stained cells on a bright ground: smears, cytology, sections and one-cell crops."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from celltally.imaging.outlines import Outlines
from celltally.imaging.segmentation.choices import Choices
from celltally.imaging.segmentation.stained import crops, cytology, fields, nuclei
from celltally.imaging.segmentation.stained.density import Labels, light


def calibrate(
    sample: Sequence[NDArray[Any]],
    colour: bool,
    one_cell: bool,
    choices: Choices,
    channel_names: Sequence[str],
) -> dict[str, Any]:
    """The recipe for a set. Stain and light differ from slide to slide, so they are not in it."""
    channel = None if colour else choices.nucleus_channel or 0
    lights = [light(pixels, channel) for pixels in sample[:: 1 + len(sample) // 16]]
    found = crops.calibrate(lights) if one_cell else fields.calibrate(lights)
    return {"method": "stained", "nucleus_channel": channel, "one_cell": one_cell, **found}


def segment(pixels: NDArray[Any], recipe: dict[str, Any], choices: Choices) -> Outlines:
    """Outline the cells of a field, or the central cell of a crop."""
    kind = crops if recipe["one_cell"] else fields
    outlines: Outlines = kind.segment(light(pixels, recipe["nucleus_channel"]), recipe, choices)
    return outlines


def find_nuclei(pixels: NDArray[Any], recipe: dict[str, Any], cells: Labels) -> Labels:
    """The dark nucleus of each given cell, with the cell's number."""
    return nuclei.in_cells(light(pixels, recipe["nucleus_channel"]), cells)


def grow_cells(pixels: NDArray[Any], recipe: dict[str, Any], nuclei: Labels) -> Labels:
    """The stained body around each given nucleus, with the nucleus's number."""
    return cytology.grow_bodies(light(pixels, recipe["nucleus_channel"]), nuclei)
