"""Apply one correction to an image's outlines, and measure the cells around it again."""

from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from celltally.compute.outlining import Ruler
from celltally.compute.remeasuring import Window, hull
from celltally.errors import InputError
from celltally.imaging import editing
from celltally.imaging.outlines import Outlines
from celltally.imaging.segmentation import recipes
from celltally.storage.folder import DataFolder
from celltally.storage.outlined import Before, Field, OutlinedBatch

Action = Literal["add", "remove", "merge", "split"]
SEARCH_CELLS = 4  # how far around a click a missed cell is looked for, in cell widths


@dataclass(frozen=True)
class Correction:
    action: Action
    numbers: list[int]  # the cells that it acts on
    points: editing.Points  # add: a click or an outline; split: the cut


def correct(folder: DataFolder, ruler: Ruler, field: Field, change: Correction) -> OutlinedBatch:
    assert field.before
    pixels = field.pixels.load(folder)
    window = Window(folder, field, _focus(folder, ruler, field.before, change))
    points = [(round(x) - window.left, round(y) - window.top) for x, y in change.points]
    seen = pixels[:, *window.part]
    return window.saved(seen, _apply(window.outlines, replace(change, points=points), seen, ruler))


def _focus(folder: DataFolder, ruler: Ruler, before: Before, change: Correction) -> list[int]:
    """A box around all that the change can touch or has to look at."""
    patches = before.block.patches(folder, before.first_row, before.count)
    places = np.rint(change.points).astype(int).reshape(-1, 2)[:, ::-1]
    around = np.hstack([places - _reach(ruler), places + _reach(ruler) + 1])
    boxes = np.vstack([around, patches.boxes[np.isin(patches.numbers, change.numbers)]])
    return hull(boxes) if len(boxes) else [0, 0, 1, 1]


def _reach(ruler: Ruler) -> int:
    return round(SEARCH_CELLS * float(ruler.recipe["diameter"]) * ruler.choices.size)


def _apply(outlines: Outlines, change: Correction, pixels: NDArray[Any], ruler: Ruler) -> Outlines:
    match change:
        case Correction("add", [], [click]):
            return _add(outlines, _around(click, outlines, pixels, ruler), pixels, ruler)
        case Correction("add", [], [_, _, _, *_]):
            return _add(outlines, editing.enclosed(pixels.shape[1:], change.points), pixels, ruler)
        case Correction("remove", [_, *_]):
            return editing.remove(outlines, change.numbers)
        case Correction("merge"):
            return editing.merge(outlines, change.numbers)
        case Correction("split", [number], [_, _, *_]):
            return editing.split(outlines, number, change.points)
    raise InputError(
        "Adding takes one point or an outline, removing takes cells, "
        "and splitting takes one cell and a line."
    )


def _add(
    outlines: Outlines, region: editing.Region, pixels: NDArray[Any], ruler: Ruler
) -> Outlines:
    nucleus = recipes.find_nuclei(pixels, ruler.recipe, region.astype(np.int32)) > 0
    return editing.add(outlines, region, nucleus)


def _around(
    click: tuple[float, float], outlines: Outlines, pixels: NDArray[Any], ruler: Ruler
) -> editing.Region:
    """What the most sensitive setting finds at the click, or else a disc of the usual size."""
    (height, width), column, row = pixels.shape[1:], round(click[0]), round(click[1])
    if not (0 <= row < height and 0 <= column < width):
        raise InputError("This point is outside the image.")
    if outlines.cells[row, column]:
        raise InputError("There is a cell here already.")
    diameter, reach = ruler.recipe["diameter"] * ruler.choices.size, _reach(ruler)
    window = np.s_[
        max(row - reach, 0) : row + reach + 1, max(column - reach, 0) : column + reach + 1
    ]
    found = np.zeros_like(outlines.cells)
    keen = replace(ruler.choices, sensitivity=1.0)
    found[window] = recipes.segment(pixels[:, *window], ruler.recipe, keen).cells
    if found[row, column]:
        return np.asarray(found == found[row, column])
    return editing.disc(found.shape, click, diameter)
