"""Tips and notches of the outline, from how much of a disc around each edge pixel lies outside.

Unlike a derivative of the contour, this is steady on jagged masks, and needs no tracing.
"""

import numpy as np

from celltally.imaging.features.kernels import Array, kernel
from celltally.imaging.features.regions import Columns, Regions, mean_and_sd

SCALES = ("fine", "coarse")
REACHES = np.array([[0.25], [0.6]])  # the disc's radius, in equivalent radii
SHORTEST_REACH = 2  # pixels
# Three rectangles, less their overlaps, stand for the disc, so that its size costs nothing.
HALF_SIDES = np.array([(1, 0.4), (0.4, 1), (0.75, 0.75), (0.75, 0.4), (0.4, 0.75)])
SIGNS = np.array([1, 1, 1, -1, -1])


def curvature_features(regions: Regions, starts: Array, edge: Array) -> Columns:
    """Region r's outermost pixels are `edge[starts[r]:starts[r + 1]]`."""
    reaches = np.maximum(REACHES * np.sqrt(regions.areas / np.pi), SHORTEST_REACH)
    halves = (reaches[..., None, None] * HALF_SIDES + 0.5).astype(np.int64)
    bends, firsts = np.empty((len(SCALES), len(edge))), starts[:-1]
    pixels = (regions.starts, regions.rows, regions.columns, regions.sizes)
    _bend(*pixels, starts, edge, halves, np.zeros(regions.sheet_shape, np.int32), bends)
    found = {
        "tip": np.maximum.reduceat(bends, firsts, axis=1),
        "notch": np.minimum.reduceat(bends, firsts, axis=1),
        "bend_variation": mean_and_sd(bends, starts)[1],
    }
    return {f"{scale}_{name}": found[name][k] for k, scale in enumerate(SCALES) for name in found}


@kernel
def _bend(
    starts: Array,
    rows: Array,
    columns: Array,
    sizes: Array,
    edge_starts: Array,
    edge: Array,
    halves: Array,
    sums: Array,
    bends: Array,
) -> None:
    """`sums[y, x]` counts the region's pixels above y and left of x."""
    for r in range(len(sizes)):
        height, width, p = sizes[r, 0], sizes[r, 1], np.int64(starts[r])
        for y in range(height):
            count = 0
            for x in range(width):
                if p < np.int64(starts[r + 1]) and rows[p] == y and columns[p] == x:
                    count, p = count + 1, p + 1
                sums[y + 1, x + 1] = sums[y, x + 1] + count
        for s in range(len(bends)):
            for e in range(edge_starts[r], edge_starts[r + 1]):
                y, x, inside, whole = rows[edge[e]], columns[edge[e]], 0, 0
                for k in range(len(SIGNS)):
                    down, across = halves[s, r, k, 0], halves[s, r, k, 1]
                    top = np.uint64(y - down if y > down else 0)
                    left = np.uint64(x - across if x > across else 0)
                    bottom = np.uint64(y + down + 1 if y + down < height else height)
                    right = np.uint64(x + across + 1 if x + across < width else width)
                    gained = sums[bottom, right] + sums[top, left]
                    inside += SIGNS[k] * (gained - sums[top, right] - sums[bottom, left])
                    whole += SIGNS[k] * (2 * down + 1) * (2 * across + 1)
                bends[s, e] = 1 - 2 * inside / whole
