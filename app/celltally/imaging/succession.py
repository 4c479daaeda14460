"""Which new outline, if any, is the same cell as an old one."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from celltally.imaging.patches import Patches

NONE = -1
OF_THE_SMALLER = 0.5  # an overlap this large makes two outlines related,
OF_THE_LARGER = 0.3  # and so does one this large
NEARLY_EQUAL = 0.8  # intersection over union


@dataclass(frozen=True)
class Overlaps:
    """The pairs of an old and a new outline that share pixels, by index, with their areas."""

    old: NDArray[np.int64]
    new: NDArray[np.int64]
    shared: NDArray[np.int64]
    old_area: NDArray[np.int64]
    new_area: NDArray[np.int64]


def overlaps(old: Patches, cells: NDArray[np.int32], numbers: NDArray[Any]) -> Overlaps:
    """`cells` is the new label image, and `numbers` its numbers in ascending order."""
    covered = [
        cells[top:bottom, left:right][old.patch(index) > 0]
        for index, (top, left, bottom, right) in enumerate(old.boxes.tolist())
    ]
    old_areas = np.array([len(pixels) for pixels in covered], np.int64)
    under = np.concatenate([np.empty(0, np.int64), *covered])
    owners = np.repeat(np.arange(len(covered)), old_areas)[under > 0]
    pairs = owners * len(numbers) + np.searchsorted(numbers, under[under > 0])
    pairs, shared = np.unique(pairs, return_counts=True)
    olds, news = np.divmod(pairs, max(len(numbers), 1))
    new_areas = np.bincount(np.searchsorted(numbers, cells[cells > 0]), minlength=len(numbers))
    return Overlaps(olds, news, shared, old_areas[olds], new_areas[news])


def successors(pairs: Overlaps, old_count: int) -> tuple[NDArray[np.int64], list[str]]:
    """For each old outline, the new one that clearly is the same cell, or NONE and the cause.

    A label must not pass to half of its cell, or to its cell and a neighbour. So each of the two
    outlines may be related to no other. An outline may grow or shrink, as from nucleus to body.
    """
    strong = pairs.shared >= OF_THE_SMALLER * np.minimum(pairs.old_area, pairs.new_area)
    related = strong | (pairs.shared >= OF_THE_LARGER * np.maximum(pairs.old_area, pairs.new_area))
    old, new, strong = pairs.old[related], pairs.new[related], strong[related]
    split, merged = np.bincount(old)[old] > 1, np.bincount(new)[new] > 1
    clear = strong & ~split & ~merged
    found, causes = np.full(old_count, NONE), np.full(old_count, "lost", object)
    found[old[clear]] = new[clear]
    causes[old], causes[old[merged]], causes[old[split]] = "moved", "merged", "split"
    return found, causes.tolist()


def returned(pairs: Overlaps, old_count: int) -> NDArray[np.int64]:
    """For outlines that were given up earlier: a new one that is nearly equal, or NONE."""
    equal = pairs.shared >= NEARLY_EQUAL * (pairs.old_area + pairs.new_area - pairs.shared)
    found = np.full(old_count, NONE)
    found[pairs.old[equal]] = pairs.new[equal]
    return found
