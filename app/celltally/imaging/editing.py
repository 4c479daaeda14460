"""Corrections that a person makes to outlines. Points are (x, y) in pixels."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from celltally.errors import InputError
from celltally.imaging.outlines import Outlines

Points = Sequence[tuple[float, float]]
Region = NDArray[np.bool_]
SMALLEST = 4  # pixels; less is a slip of the hand


def enclosed(shape: tuple[int, ...], points: Points) -> Region:
    region = np.zeros(shape, np.uint8)
    cv2.fillPoly(region, [np.rint(points).astype(np.int32)], (1,))
    return region.view(bool)


def disc(shape: tuple[int, ...], centre: tuple[float, float], diameter: float) -> Region:
    region = np.zeros(shape, np.uint8)
    cv2.circle(region, (round(centre[0]), round(centre[1])), max(round(diameter / 2), 2), (1,), -1)
    return region.view(bool)


def add(outlines: Outlines, region: Region, nucleus: Region) -> Outlines:
    """The new cell takes only the part of `region` that no cell has."""
    free, number = region & (outlines.cells == 0), _next_number(outlines)
    if np.count_nonzero(free) < SMALLEST:
        raise InputError("There is no room for a cell here. Remove the outline that is in the way.")
    nuclei = np.where(free & nucleus, number, outlines.nuclei)
    return Outlines(np.where(free, number, outlines.cells), nuclei)


def remove(outlines: Outlines, numbers: Sequence[int]) -> Outlines:
    return _renumber(outlines, numbers, 0)


def merge(outlines: Outlines, numbers: Sequence[int]) -> Outlines:
    if len(set(numbers)) < 2:
        raise InputError("Merging needs two cells.")
    return _renumber(outlines, numbers, min(numbers))


def split(outlines: Outlines, number: int, line: Points) -> Outlines:
    """Cut a cell along a line that crosses it. Every pixel goes to one of the parts."""
    cell = (outlines.cells == number).view(np.uint8)
    cut = cell.copy()
    cv2.polylines(cut, [np.rint(line).astype(np.int32)], False, (0,), 1, cv2.LINE_4)
    parts = _large_parts(cut)
    if parts.max() <= _large_parts(cell).max():
        raise InputError("The line must cross the cell from one side to the other.")
    _, nearest = cv2.distanceTransformWithLabels((parts == 0).view(np.uint8), cv2.DIST_L2, 3)
    inside = cell.view(bool)
    owners = np.unique(nearest[inside], return_inverse=True)[1]
    cells = outlines.cells.copy()
    cells[inside] = np.where(owners == 0, number, _next_number(outlines) + owners - 1)
    return Outlines(cells, np.where(outlines.nuclei > 0, cells, 0))


def _large_parts(region: NDArray[np.uint8]) -> NDArray[np.int32]:
    _, parts, stats, _ = cv2.connectedComponentsWithStats(region)
    large = stats[:, cv2.CC_STAT_AREA] >= SMALLEST
    large[0] = False
    numbered: NDArray[np.int32] = (large.cumsum(dtype=np.int32) * large)[parts]
    return numbered


def _renumber(outlines: Outlines, numbers: Sequence[int], to: int) -> Outlines:
    chosen = np.isin(outlines.cells, numbers)
    cells = np.where(chosen, to, outlines.cells)
    return Outlines(cells, np.where(outlines.nuclei > 0, cells, 0))


def _next_number(outlines: Outlines) -> int:
    return int(outlines.cells.max()) + 1
