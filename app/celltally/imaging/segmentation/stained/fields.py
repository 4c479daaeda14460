"""Whole fields of stained cells: which kind they are, and at what scale to work."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import cv2
import numpy as np

from celltally.imaging.outlines import Outlines
from celltally.imaging.segmentation import tiles
from celltally.imaging.segmentation.choices import Choices
from celltally.imaging.segmentation.planes import enlarged, shrunk
from celltally.imaging.segmentation.stained import cytology, smears
from celltally.imaging.segmentation.stained.clumps import typical_diameter
from celltally.imaging.segmentation.stained.density import Array, Labels
from celltally.imaging.segmentation.survey import busiest_windows

WORKING_DIAMETER = 32  # pixels that are enough for the spikes of a burr cell
WINDOW, WINDOWS = 400, 6  # what calibration looks at, in pixels of the working scale
FIRST_GUESS = 40.0


def calibrate(lights: Sequence[Array]) -> dict[str, Any]:
    """`diameter` is the nuclei's if the cells are `nucleated`, else the cells'."""
    some = lights[:: 1 + (len(lights) - 1) // WINDOWS]
    diameter, occupied = _diameter(some)
    factor = _factor(diameter / 2)
    nuclear = [cytology.nuclear_areas(window) for window in _windows(some, factor)]
    if 2 * sum(areas.any() for areas in nuclear) > occupied:
        return {"diameter": typical_diameter(np.concatenate(nuclear)) * factor, "nucleated": True}
    return {"diameter": diameter, "nucleated": False}


def _diameter(lights: Sequence[Array]) -> tuple[float, int]:
    """Outline with a guess and measure, until the two agree. Also counts fields with cells."""
    diameter = FIRST_GUESS
    for _ in range(5):
        guess, factor = diameter, _factor(diameter)
        found = [smears.areas(window, guess / factor) for window in _windows(lights, factor)]
        occupied = sum(bool(areas.any()) for areas in found)
        diameter = typical_diameter(np.concatenate(found)) * factor if occupied else guess
        if abs(diameter / guess - 1) < 0.15:
            break
    return diameter, occupied


def _windows(lights: Sequence[Array], factor: int) -> list[Array]:
    return [_shrunk(busiest_windows(planes, WINDOW * factor, 1)[0], factor) for planes in lights]


def segment(planes: Array, recipe: dict[str, Any], choices: Choices) -> Outlines:
    """Outline every cell, also those that the frame cuts."""
    diameter = recipe["diameter"] * choices.size
    factor, kind = _factor(diameter), cytology if recipe["nucleated"] else smears
    outline = partial(kind.segment, diameter=diameter / factor, choices=choices)
    found = _tiled(_shrunk(planes, factor), outline, round(kind.SPAN * diameter / factor))
    if factor == 1:
        return found
    cells, nuclei = (
        _enlarged(part, factor, planes.shape[1:]) for part in (found.cells, found.nuclei)
    )
    return Outlines(cells, nuclei * (nuclei == cells))


def _tiled(planes: Array, outline: Callable[[Array], Outlines], margin: int) -> Outlines:
    """Tiles share cells out by their nuclei, so a cell with none stands in for its own."""
    if max(planes.shape) <= tiles.SIDE:
        return outline(planes)

    def with_stand_ins(tile: Array) -> Outlines:
        found = outline(tile)
        bare = ~np.isin(found.cells, np.unique(found.nuclei[found.nuclei > 0]))
        return Outlines(found.cells, np.where(bare, found.cells, found.nuclei))

    whole = tiles.in_tiles(planes, with_stand_ins, margin)
    has_body = np.zeros(whole.cells.max() + 1, bool)
    has_body[whole.cells[whole.cells != whole.nuclei]] = True
    whole.nuclei[~has_body[whole.cells]] = 0
    return whole


def _factor(diameter: float) -> int:
    return max(1, int(diameter / WORKING_DIAMETER))


def _shrunk(planes: Array, factor: int) -> Array:
    return (
        planes if factor == 1 else np.stack([shrunk(p.astype(np.float32), factor) for p in planes])
    )


def _enlarged(labels: Labels, factor: int, shape: tuple[int, ...]) -> Labels:
    """Without the steps of the blocks, which would pass for a rough outline."""
    inside = enlarged((labels > 0).view(np.uint8) * 255, factor, shape) > 127
    spread = np.where(
        labels > 0,
        labels,
        cv2.dilate(labels.astype(np.float32), np.ones((3, 3), np.uint8)).astype(np.int32),
    )
    return np.asarray(enlarged(spread, factor, shape, cv2.INTER_NEAREST) * inside)
