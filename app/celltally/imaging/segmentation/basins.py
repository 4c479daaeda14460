"""A watershed by steepest ascent, and the table of its regions and their borders."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from celltally.compiling import compiled
from celltally.imaging.segmentation.planes import Plane

Labels = NDArray[np.int32]
Table = NDArray[np.float64]
# The columns of a table: sums over the pixels, then maxima. Borders have no moments.
COUNT, LIGHT, WEIGHT, X, Y, XX, XY, YY, TOP = range(9)


@dataclass(frozen=True, eq=False)
class Regions:
    """`table[n]` describes region n, and `borders[k]` the border of the regions `pairs[k]`."""

    owners: NDArray[Any]  # the region of each original basin; 0 is the ground
    table: Table
    pairs: NDArray[Any]
    borders: Table


def climb(height: Plane) -> tuple[Labels, int]:
    """Number each pixel above 0 by the summit that it reaches. Also returns the last number."""
    labels = np.zeros(height.shape, np.int32)
    return labels, _climb(np.ascontiguousarray(height), labels)


def describe(labels: Labels, count: int, height: Plane, light: Plane, weight: Plane) -> Regions:
    """TOP is the greatest `height`; LIGHT and WEIGHT are the sums of those planes."""
    table = np.zeros((count + 1, TOP + 1))
    # Pages that are never written cost nothing.
    contacts = np.empty((2 * labels.size, 2), np.int32)
    height, light, weight = (np.ascontiguousarray(plane) for plane in (height, light, weight))
    here, there = contacts[: _tally(labels, height, light, weight, table, contacts)].T
    borders = np.zeros((len(here), TOP + 1), order="F")
    borders[:, COUNT] = 1
    borders[:, LIGHT] = np.minimum(light.take(here), light.take(there))
    borders[:, WEIGHT] = (weight.take(here) + weight.take(there)) / 2
    borders[:, TOP] = np.minimum(height.take(here), height.take(there))
    pairs = np.stack([labels.take(here), labels.take(there)], axis=1)
    return Regions(np.arange(count + 1), table, *_distinct(pairs, borders))


def merge(regions: Regions, affinity: Callable[[Regions], Table]) -> Regions:
    """Join neighbours of positive affinity, in rounds in which each region joins its best one."""
    while len(regions.pairs) and (scores := affinity(regions)).max() > 0:
        regions = joined(regions, _best_pairs(regions, scores))
    return regions


def joined(regions: Regions, pairs: NDArray[Any]) -> Regions:
    """The second of each pair goes into the first, and leaves an empty row."""
    kept, gone = pairs.T
    target, table = np.arange(len(regions.table)), regions.table.copy()
    target[gone] = kept
    table[kept], table[gone] = combined(table[kept], table[gone]), 0
    return Regions(
        target[regions.owners], table, *_distinct(target[regions.pairs], regions.borders)
    )


def combined(first: Table, second: Table) -> Table:
    rows = first + second
    rows[:, TOP] = np.maximum(first[:, TOP], second[:, TOP])
    return rows


def _best_pairs(regions: Regions, scores: Table) -> NDArray[Any]:
    """The pairs that are the best of both their regions, so that no region is in two."""
    order = np.flatnonzero(scores > 0)
    pairs = regions.pairs[order[np.argsort(scores[order], kind="stable")]]
    best, ranks = np.zeros(len(regions.table), np.intp), np.arange(len(pairs))
    np.maximum.at(best, pairs.ravel(), ranks.repeat(2))
    return np.asarray(pairs[(best[pairs[:, 0]] == ranks) & (best[pairs[:, 1]] == ranks)])


def _distinct(pairs: NDArray[Any], borders: Table) -> tuple[NDArray[Any], Table]:
    """One row for each pair of different regions."""
    first, second = pairs.T.astype(np.int64)
    apart = np.flatnonzero(first != second)
    keys = np.minimum(first, second) << 32 | np.maximum(first, second)
    keys, rows = np.unique(keys[apart], return_inverse=True)
    summed = np.zeros((len(keys), TOP + 1))
    for column in (COUNT, LIGHT, WEIGHT):
        summed[:, column] = np.bincount(rows, borders[:, column][apart], len(keys))
    np.maximum.at(summed[:, TOP], rows, borders[:, TOP][apart])
    return np.stack([keys >> 32, keys & 0xFFFFFFFF], axis=1), summed


@compiled("i8(f4[:, ::1], i4[:, ::1])")
def _climb(height: Plane, labels: Labels) -> int:
    rows, columns = height.shape
    count = 0
    # First each pixel points to its highest neighbour, as -1 - (3 * row + column) of a 3×3 block.
    for y in range(rows):
        for x in range(columns):
            best = height[y, x]
            if best <= 0:
                continue
            way = 4
            for step in range(9):
                v, u = y + step // 3 - 1, x + step % 3 - 1
                # Ties go to the later pixel, so that a plateau drains and never loops.
                if 0 <= v < rows and 0 <= u < columns and height[v, u] >= best:
                    best, way = height[v, u], step
            count += way == 4
            labels[y, x] = count if way == 4 else -1 - way
    for y in range(rows):
        for x in range(columns):
            v, u = y, x
            while labels[v, u] < 0:
                way = -1 - labels[v, u]
                v, u = v + way // 3 - 1, u + way % 3 - 1
            summit, v, u = labels[v, u], y, x
            while labels[v, u] < 0:
                way, labels[v, u] = -1 - labels[v, u], summit
                v, u = v + way // 3 - 1, u + way % 3 - 1
    return count


@compiled("i8(i4[:, ::1], f4[:, ::1], f4[:, ::1], f4[:, ::1], f8[:, ::1], i4[:, ::1])")
def _tally(
    labels: Labels, height: Plane, light: Plane, weight: Plane, table: Table, contacts: Labels
) -> int:
    """Fill the table, and list the flat positions of touching pixels of different basins."""
    rows, columns = labels.shape
    count = 0
    for y in range(rows):
        for x in range(columns):
            own = labels[y, x]
            if own == 0:
                continue
            table[own, COUNT] += 1
            table[own, LIGHT] += light[y, x]
            table[own, WEIGHT] += weight[y, x]
            table[own, X] += x
            table[own, Y] += y
            table[own, XX] += x * x
            table[own, XY] += x * y
            table[own, YY] += y * y
            if height[y, x] > table[own, TOP]:
                table[own, TOP] = height[y, x]
            for v, u in ((y, x - (x > 0)), (y - (y > 0), x)):
                if labels[v, u] != own and labels[v, u] != 0:
                    contacts[count, 0], contacts[count, 1] = y * columns + x, v * columns + u
                    count += 1
    return count
