"""Which cell an outline from another program was drawn for."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from skimage.measure import points_in_poly

from celltally.imaging.patches import Patches

ROOMIEST = 25  # times a cell's area: a loose box round a nucleus is well within this
CROWD = 50  # boxes; an outline that reaches into more is a region

Rings = Sequence[NDArray[Any]]


def cell_outlined(patches: Patches, rings: Rings) -> int | None:
    """The cell that fills most of the outline, or else the only one that lies mostly inside."""
    corners = np.concatenate(rings)
    (left, top), (right, bottom) = corners.min(axis=0), corners.max(axis=0)
    tops, lefts, bottoms, rights = patches.boxes.T
    near = np.flatnonzero((tops <= bottom) & (top < bottoms) & (lefts <= right) & (left < rights))
    if len(near) > CROWD:  # only a cell as large as the outline can be meant
        sizes = (bottoms[near] - tops[near]) * (rights[near] - lefts[near])
        near = near[2 * sizes > (right - left) * (bottom - top)]
    if not len(near):
        return None
    shared, areas = np.array([_overlap(patches, index, rings) for index in near.tolist()]).T
    area, held = max(map(_area, rings)), np.flatnonzero(2 * shared > areas)
    if 2 * shared.max() > area:
        return int(near[shared.argmax()])
    return int(near[held[0]]) if len(held) == 1 and area < ROOMIEST * areas[held[0]] else None


def _overlap(patches: Patches, index: int, rings: Rings) -> tuple[int, int]:
    """How many of the cell's pixels are inside, and how many it has."""
    pixels = (np.argwhere(patches.patch(index)) + patches.boxes[index, :2])[:, ::-1]
    inside = np.logical_xor.reduce([points_in_poly(pixels, ring) for ring in rings])
    return int(inside.sum()), len(pixels)


def _area(ring: NDArray[Any]) -> float:
    x, y = ring.T
    return float(abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2)
