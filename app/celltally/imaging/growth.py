"""Grow all nuclei at once inside the cell regions."""

from itertools import cycle, islice

import numpy as np
from numpy.typing import NDArray


def grow(
    nuclei: NDArray[np.int32], regions: NDArray[np.bool_], reach: int | None = None
) -> NDArray[np.int32]:
    """Give each pixel of `regions` the number of the nucleus that reaches it first.

    Growth ends after `reach` steps, if that is given.

    Only the moving front is visited, so the time is linear in the area. Steps to four and to
    eight neighbours alternate: the front is then an octagon, which is close to a circle.
    """
    cells = np.pad(nuclei, 1)
    free = np.pad(regions & (nuclei == 0), 1)
    width = cells.shape[1]
    sides = [-width, -1, 1, width]
    corners = [-width - 1, -width + 1, width - 1, width + 1]
    older, newer = np.empty(0, np.intp), np.flatnonzero(cells)
    # A pixel stays in the front for two steps, so that it gets its turn at the corners.
    for offsets in islice(cycle([sides, sides + corners]), reach):
        if (front := np.concatenate([older, newer])).size == 0:
            break
        older, newer = newer, _advance(cells, free, front, offsets)
    return cells[1:-1, 1:-1].copy()


def _advance(
    cells: NDArray[np.int32], free: NDArray[np.bool_], front: NDArray[np.intp], offsets: list[int]
) -> NDArray[np.intp]:
    """Claim the front's free neighbours in place, and return their flat positions."""
    claimed = []
    for offset in offsets:
        reached = front[free.take(front + offset)] + offset
        cells.put(reached, cells.take(reached - offset))
        free.put(reached, False)
        claimed.append(reached)
    return np.concatenate(claimed)
