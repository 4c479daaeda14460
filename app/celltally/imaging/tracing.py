"""Outlines as polygons, for pages that draw them at any zoom and for other programs."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from celltally.imaging.patches import CYTOPLASM, Patches

Ring = NDArray[np.float64]  # rows of x and y; whole numbers are the centres of pixels
Traced = tuple[list[Ring], list[Ring]]
CELLS_AT_ONCE = 2_000


def trace(patches: Patches) -> Iterator[Traced]:
    """For each cell, its rings, and those of its nucleus unless that is all there is.

    Each piece and each hole has a ring, which runs between the pixels.
    """
    for first in range(0, len(patches.starts), CELLS_AT_ONCE):
        some = patches.select(np.arange(first, min(first + CELLS_AT_ONCE, len(patches.starts))))
        corners, rings = _borders(some, 200 * len(some.starts), 4 * len(some.starts))
        traced: list[Traced] = [([], []) for _ in some.starts]
        start = 0
        for cell, level, end in rings.tolist():
            traced[cell][level - CYTOPLASM].append(corners[start:end])
            start = end
        yield from traced


def _borders(patches: Patches, corner_room: int, ring_room: int) -> tuple[Ring, NDArray[Any]]:
    from celltally.imaging.following import follow_borders  # Numba is slow to import

    codes, boxes = patches.codes.view(), np.array(patches.boxes, np.int64, order="C")
    codes.flags.writeable = False  # as in a stored block, so that it is compiled once
    passed = np.empty((boxes[:, 2:] - boxes[:, :2]).prod(axis=1).max(), np.uint8)
    corners, rings = np.empty((corner_room, 2)), np.empty((ring_room, 3), np.int64)
    needed = follow_borders(codes, patches.starts.astype(np.int64), boxes, passed, corners, rings)
    if needed[0] > corner_room or needed[1] > ring_room:
        return _borders(patches, *needed)
    return corners, rings[: needed[1]]
