"""How deep each pixel lies inside its region, and the lobes and necks that this reveals."""

import numpy as np

from celltally.imaging.features.kernels import Array, kernel
from celltally.imaging.features.regions import Columns, Regions, mean_and_sd

# Borgefors's 5-7-11 chamfer distance is within 2% of the true one. Being whole numbers, depths
# are exactly the same in a turned or flipped image.
PIXEL = 5
FORWARD = np.array([(0, 1), (1, 0), (1, 1), (1, -1), (1, 2), (1, -2), (2, 1), (2, -1)])
COSTS = np.array([PIXEL, PIXEL, 7, 7, 11, 11, 11, 11])
NEIGHBOURS = np.vstack([FORWARD[:4], -FORWARD[:4]])
CROFTON = np.pi / 4 / np.hypot(*FORWARD[:4].T)


def depths_and_perimeters(regions: Regions) -> tuple[Array, Array]:
    """Each pixel's distance to the outside, times PIXEL, and each region's perimeter.

    The perimeter is Crofton's, from how often lines in four directions enter the region. It
    depends less on rotation than the length of the pixel chain, and is never 0.
    """
    depths, perimeters = np.empty(len(regions.places), np.int32), np.empty(len(regions))
    sheet, steps = regions.sheet(np.int32), regions.steps(FORWARD)
    _chamfer(regions.starts, regions.places, steps, sheet, depths, perimeters)
    return depths, perimeters


def landscape_features(regions: Regions, depths: Array, deepest: Array) -> Columns:
    """Read depth as a landscape: a lobe is a hill, and a neck the pass to a higher hill."""
    queue, parents, rises = np.zeros((3, len(depths) + 1), np.int32)
    heads, ridge = np.zeros(deepest.max() + 1, np.int32), np.empty(len(depths), np.bool_)
    sheet, steps = regions.sheet(np.int32), regions.steps(NEIGHBOURS)
    starts = regions.starts.view(np.int64)
    _flood(
        starts, regions.places, depths, deepest, steps, sheet, heads, queue, parents, rises, ridge
    )
    tops, crests = rises[1:].nonzero()[0], ridge.nonzero()[0]
    return {
        **_lobes(rises[tops + 1], depths[tops], tops.searchsorted(starts[:-1]), deepest),
        **_ridge(depths[crests].astype(np.float64), crests.searchsorted(starts), deepest),
    }


def _lobes(rises: Array, heights: Array, firsts: Array, deepest: Array) -> Columns:
    """From every hill's height, and its rise above its pass. A piece's top has no pass."""
    pieces = np.add.reduceat(rises == heights, firsts, dtype=np.int64)
    owners = firsts.searchsorted(np.arange(len(rises)), "right") - 1
    rises[np.lexsort((-rises, owners))[firsts]] = 0  # the main lobe
    pinches = np.maximum(rises - PIXEL, 0) / heights
    return {
        "pieces": pieces,
        "lobes": 1 + np.add.reduceat(pinches, firsts),
        "pinch": np.maximum.reduceat(pinches, firsts),
        "second_lobe": np.maximum.reduceat(rises, firsts) / deepest,
    }


def _ridge(depths: Array, starts: Array, deepest: Array) -> Columns:
    """Depth along the middle line: even in a band, and uneven in a chain of lobes."""
    mean, sd = mean_and_sd(depths, starts)
    return {
        "ridge_length": PIXEL * (starts[1:] - starts[:-1]) / deepest,
        "ridge_depth": mean / deepest,
        "ridge_variation": sd / mean,
    }


@kernel
def _chamfer(
    starts: Array, places: Array, steps: Array, sheet: Array, depths: Array, perimeters: Array
) -> None:
    for r in range(len(perimeters)):
        perimeter = 0.0
        for p in range(starts[r], starts[r + 1]):
            depth = 2**30
            for k in range(8):
                way = sheet[places[p] - steps[k]] + COSTS[k]
                depth = way if way < depth else depth
            sheet[places[p]] = depth
            if depth < 8:
                for k in range(4):
                    perimeter += CROFTON[k] * (sheet[places[p] - steps[k]] == 0)
        for q in range(np.int64(starts[r + 1]) - 1, np.int64(starts[r]) - 1, -1):
            depth = sheet[places[q]]
            for k in range(8):
                way = sheet[places[q] + steps[k]] + COSTS[k]
                depth = way if way < depth else depth
            sheet[places[q]] = depths[q] = depth
        for p in range(starts[r], starts[r + 1]):
            sheet[places[p]] = 0
        perimeters[r] = perimeter


@kernel
def _flood(
    starts: Array,
    places: Array,
    depths: Array,
    deepest: Array,
    steps: Array,
    sheet: Array,
    heads: Array,
    queue: Array,
    parents: Array,
    rises: Array,
    ridge: Array,
) -> None:
    """Add pixels from the deepest outward, joining hills by union-find. A root is its hill's top.

    Pixel p is called p + 1 here, so that 0 can mean none.
    """
    for r in range(len(deepest)):
        for p in range(starts[r], starts[r + 1]):
            queue[p + 1], heads[depths[p]] = heads[depths[p]], p + 1
        for level in range(deepest[r], 0, -1):
            pixel, heads[level] = heads[level], 0
            while pixel:
                place, crest = places[pixel - 1], level > PIXEL or deepest[r] == PIXEL
                hill = parents[pixel] = sheet[place] = pixel
                rises[pixel] = level
                for k in range(8):
                    other = sheet[place + steps[k]]
                    if other:
                        crest &= depths[other - 1] < level + PIXEL / 2
                        other = parents[other]
                        if other == hill:
                            continue
                        while parents[other] != other:
                            parents[other] = parents[parents[other]]
                            other = parents[other]
                        if other != hill:
                            if depths[other - 1] >= depths[hill - 1]:
                                hill, other = other, hill
                            parents[other], rises[other] = hill, depths[other - 1] - level
                parents[pixel], ridge[pixel - 1] = hill, crest
                pixel = queue[pixel]
        for p in range(starts[r], starts[r + 1]):
            sheet[places[p]] = 0
