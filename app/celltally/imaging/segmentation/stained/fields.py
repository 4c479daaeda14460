"""Whole fields of stained cells: which kind they are, and at what scale to work."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from celltally.imaging.outlines import Outlines
from celltally.imaging.segmentation.choices import Choices
from celltally.imaging.segmentation.planes import enlarged, shrunk
from celltally.imaging.segmentation.stained import cytology, smears
from celltally.imaging.segmentation.stained.clumps import typical_diameter
from celltally.imaging.segmentation.stained.density import Array, Labels
from celltally.imaging.segmentation.survey import busiest_windows

WORKING_DIAMETER = 32  # pixels that are enough for the spikes of a burr cell
WINDOW, WINDOWS = 400, 6  # what calibration looks at, in pixels of the working scale
FIRST_GUESS = 40.0
NUCLEATED = 0.7  # share of the stained area that must be in cells with a nucleus


def calibrate(lights: Sequence[Array]) -> dict[str, Any]:
    """`diameter` is the nuclei's if the cells are `nucleated`, else the cells'."""
    some = lights[:: 1 + (len(lights) - 1) // WINDOWS]
    diameter = FIRST_GUESS
    for _ in range(5):
        factor = _factor(diameter)
        windows = [_shrunk(busiest_windows(p, WINDOW * factor, 1)[0], factor) for p in some]
        found = [smears.areas(window, diameter / factor) for window in windows]
        areas = np.concatenate(found)
        before, diameter = diameter, typical_diameter(areas) * factor if areas.any() else diameter
        if abs(diameter / before - 1) < 0.15:
            break
    shares, nuclear = zip(*map(cytology.nuclei_in, windows), strict=True)
    occupied = sum(areas.any() for areas in found)
    if 2 * sum(share > NUCLEATED for share in shares) > occupied:
        return {"diameter": typical_diameter(np.concatenate(nuclear)) * factor, "nucleated": True}
    return {"diameter": diameter, "nucleated": False}


def segment(planes: Array, recipe: dict[str, Any], choices: Choices) -> Outlines:
    diameter = recipe["diameter"] * choices.size
    factor, kind = _factor(diameter), cytology if recipe["nucleated"] else smears
    found = kind.segment(_shrunk(planes, factor), diameter / factor, choices)
    cells, nuclei = (
        _enlarged(part, factor, planes.shape[1:]) for part in (found.cells, found.nuclei)
    )
    return Outlines(cells, nuclei if factor == 1 else nuclei * (nuclei == cells))


def _factor(diameter: float) -> int:
    return max(1, int(diameter / WORKING_DIAMETER))


def _shrunk(planes: Array, factor: int) -> Array:
    return (
        planes if factor == 1 else np.stack([shrunk(p.astype(np.float32), factor) for p in planes])
    )


def _enlarged(labels: Labels, factor: int, shape: tuple[int, ...]) -> Labels:
    """Without the steps of the blocks, which would pass for a rough outline."""
    if factor == 1:
        return labels
    inside = enlarged((labels > 0).view(np.uint8) * 255, factor, shape) > 127
    spread = np.where(
        labels > 0,
        labels,
        cv2.dilate(labels.astype(np.float32), np.ones((3, 3), np.uint8)).astype(np.int32),
    )
    return np.asarray(enlarged(spread, factor, shape, cv2.INTER_NEAREST) * inside)
