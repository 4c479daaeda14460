"""The area of every region's convex hull, counted in pixels as scikit-image counts it."""

import numpy as np

from celltally.imaging.features.kernels import Array, kernel
from celltally.imaging.features.regions import Regions


def convex_areas(regions: Regions, starts: Array, edge: Array) -> Array:
    """Pixels whose centres are inside the hull of the midpoints of the region's pixel edges.

    Region r's outermost pixels are `edge[starts[r]:starts[r + 1]]`.
    """
    areas = np.zeros(len(regions), np.int64)
    reach, ys, xs = np.empty((3, 2 * regions.sheet_shape[0]), np.int64)
    _count(starts, regions.rows[edge], regions.columns[edge], reach, ys, xs, areas)
    return areas


@kernel
def _count(
    starts: Array, rows: Array, columns: Array, reach: Array, ys: Array, xs: Array, areas: Array
) -> None:
    """Andrew's monotone chain down the right side, then down the mirrored left, in half pixels."""
    unset = -(2**40)
    for job in range(2 * len(areas)):
        r, side = job >> 1, 2 - 4 * (job & 1)
        top, bottom = 2 * rows[starts[r]], 2 * rows[starts[r + 1] - 1] + 3
        for y in range(top, bottom):
            reach[y] = unset
        for p in range(starts[r], starts[r + 1]):
            for k in range(3):  # a pixel offers the midpoints of its top, side and bottom
                y, x = 2 * rows[p] + k, side * columns[p] + (k & 1)
                reach[y] = x if x > reach[y] else reach[y]
        last = -1
        for y in range(top, bottom):
            x = reach[y]
            if x == unset:
                continue
            while last > 0 and (xs[last] - xs[last - 1]) * (y - ys[last]) <= (x - xs[last]) * (
                ys[last] - ys[last - 1]
            ):
                last -= 1
            last += 1
            ys[last], xs[last] = y, x
        for k in range(last):
            rise, run = ys[k + 1] - ys[k], xs[k + 1] - xs[k]
            for row in range(ys[k] >> 1, ys[k + 1] >> 1):
                furthest = (xs[k] * rise + run * (2 * row + 1 - ys[k])) // (2 * rise)
                areas[r] += furthest + (job & 1)
