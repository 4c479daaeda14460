"""How deep each pixel lies inside its region, and the lobes and necks that this reveals."""

import numpy as np

from celltally.imaging.features.kernels import Array, kernel
from celltally.imaging.features.regions import Columns, Regions

# Borgefors's 5-7-11 chamfer distance is within 2% of the true one. Being whole numbers, depths
# are exactly the same in a turned or flipped image.
PIXEL = 5
FORWARD = np.array([(0, 1), (1, 0), (1, 1), (1, -1), (1, 2), (1, -2), (2, 1), (2, -1)])
COSTS = (PIXEL, PIXEL, 7, 7, 11, 11, 11, 11)
NEIGHBOURS = np.vstack([FORWARD[:4], -FORWARD[:4]])
CROFTON = (np.pi / 4, np.pi / 4, np.pi / 32**0.5, np.pi / 32**0.5)


def depths_and_perimeters(regions: Regions) -> tuple[Array, Array]:
    """Each pixel's distance to the outside, times PIXEL, and each region's perimeter.

    The perimeter is Crofton's, from how often lines in four directions enter the region. It
    depends less on rotation than the length of the pixel chain, and is never 0.
    """
    depths, perimeters = np.empty(len(regions.places), np.int32), np.empty(len(regions))
    sheet, steps = regions.sheet(np.int32), regions.steps(FORWARD)
    _chamfer(regions.starts, regions.places, steps, sheet, depths, perimeters)
    return depths, perimeters


def lobe_features(regions: Regions, depths: Array, deepest: Array) -> Columns:
    """Read depth as a landscape: a lobe is a hill, and a neck the pass to a higher hill."""
    found = np.zeros((len(regions), 4))
    heads, links = np.zeros(deepest.max() + 1, np.int64), np.empty((2, len(depths) + 1), np.int32)
    sheet, steps = regions.sheet(np.int32), regions.steps(NEIGHBOURS)
    _flood(regions.starts, regions.places, depths, deepest, steps, sheet, heads, *links, found)
    pieces, lobes, pinch, prominence = found.T
    return {"pieces": pieces, "lobes": lobes, "pinch": pinch, "second_lobe": prominence / deepest}


@kernel
def _chamfer(
    starts: Array, places: Array, steps: Array, sheet: Array, depths: Array, perimeters: Array
) -> None:
    for r in range(len(perimeters)):
        perimeter = 0.0
        for p in range(starts[r], starts[r + 1]):
            depth = 2**30
            for k in range(8):
                depth = min(depth, sheet[places[p] - steps[k]] + COSTS[k])
            sheet[places[p]] = depth
            if depth < 8:
                for k in range(4):
                    perimeter += CROFTON[k] * (sheet[places[p] - steps[k]] == 0)
        for q in range(np.int64(starts[r + 1]) - 1, np.int64(starts[r]) - 1, -1):
            depth = sheet[places[q]]
            for k in range(8):
                depth = min(depth, sheet[places[q] + steps[k]] + COSTS[k])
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
    found: Array,
) -> None:
    """Add pixels from the deepest outward, joining hills by union-find. A root is its hill's top.

    Pixel p is called p + 1 here, so that 0 can mean none.
    """
    for r in range(len(found)):
        first, last = np.int64(starts[r]), np.int64(starts[r + 1])
        for p in range(first, last):
            queue[p + 1], heads[depths[p]] = heads[depths[p]], p + 1
        for level in range(deepest[r], 0, -1):
            pixel, heads[level] = heads[level], 0
            while pixel:
                place = places[pixel - 1]
                hill = parents[pixel] = pixel
                for k in range(8):
                    other = sheet[place + steps[k]]
                    if other == 0 or other == hill:
                        continue
                    while parents[other] != other:
                        parents[other] = parents[parents[other]]
                        other = parents[other]
                    if depths[other - 1] >= depths[hill - 1]:
                        hill, other = other, hill
                    parents[other] = hill
                    if other != hill and depths[other - 1] > level:
                        rise = depths[other - 1] - level
                        pinch = max(rise - PIXEL, 0) / depths[other - 1]
                        found[r, 1] += pinch
                        found[r, 2], found[r, 3] = max(found[r, 2], pinch), max(found[r, 3], rise)
                sheet[place] = hill
                pixel = queue[pixel]
        top_seen = False
        for p in range(first, last):
            sheet[places[p]] = 0
            if parents[p + 1] == p + 1:
                found[r, 0] += 1
                if depths[p] == deepest[r] and not top_seen:
                    top_seen = True
                    found[r, 1] += 1
                else:  # a separate piece is a hill whose pass is at depth 0
                    pinch = (depths[p] - PIXEL) / depths[p]
                    found[r, 1] += pinch
                    found[r, 2], found[r, 3] = max(found[r, 2], pinch), max(found[r, 3], depths[p])
