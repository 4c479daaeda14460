"""The area of every region's convex hull, counted in pixels as scikit-image counts it."""

import numpy as np
from numpy.typing import NDArray

from celltally.imaging.features.regions import Regions, ranges

ON_THE_EDGE = 1e-6  # a pixel whose centre is on the hull's edge is inside


def convex_areas(regions: Regions) -> NDArray[np.float64]:
    """Pixels whose centres are inside the hull of the midpoints of the region's pixel edges."""
    count = len(regions.numbers)
    if regions.owners.size == 0:
        return np.zeros(count)
    # Stacking the boxes, with a gap between them, lets one interpolation serve all regions.
    tops, heights = regions.boxes[:, 0], regions.boxes[:, 2] - regions.boxes[:, 0]
    stacked_tops = (heights + 1).cumsum() - (heights + 1)
    rows = regions.rows + (stacked_tops - tops)[regions.owners]
    all_rows = ranges(stacked_tops, heights)
    left, mirrored_right = (
        np.ceil(np.interp(all_rows, *_left_side(regions.owners, rows, columns)) - ON_THE_EDGE)
        for columns in (regions.lefts, 1 - regions.rights)
    )
    widths = 1 - mirrored_right - left
    return np.bincount(np.repeat(np.arange(count), heights), widths, count).astype(np.float64)


def _left_side(
    owners: NDArray[np.intp], rows: NDArray[np.intp], columns: NDArray[np.intp]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The y and x of the corners on the left side of every hull, from the top down."""
    # Each pixel offers the midpoints of its top, left and bottom edges, in half pixels.
    y = np.add.outer(2 * rows, [-1, 0, 1]).ravel()
    x = np.add.outer(2 * columns, [0, -1, 0]).ravel()
    order = np.argsort(y, kind="stable")
    y, x, owners = y[order], x[order], owners[order // 3]
    firsts = np.flatnonzero(np.diff(y, prepend=-2))
    y, x, owners = y[firsts], np.minimum.reduceat(x, firsts), owners[firsts]
    while not (corners := _bulges(owners, y, x)).all():
        y, x, owners = y[corners], x[corners], owners[corners]
    return y / 2, x / 2


def _bulges(
    owners: NDArray[np.intp], y: NDArray[np.intp], x: NDArray[np.intp]
) -> NDArray[np.bool_]:
    """Which points end their region's side, or lie left of the line between their neighbours."""
    dy, dx = np.diff(y), np.diff(x)
    inner = (owners[:-2] != owners[2:]) | (dx[:-1] * dy[1:] < dx[1:] * dy[:-1])
    return np.concatenate([[True], inner, [True]])
