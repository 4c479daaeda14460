"""A label image turned into lists of pixels, so that all cells are measured in one array call."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Columns = dict[str, NDArray[np.float64]]  # one value for each cell, by feature name


@dataclass(frozen=True, eq=False)
class Regions:
    """The regions of a label image as horizontal runs, sorted by region, row and column.

    Region `i` has the mask number `numbers[i]`, and may be empty. Run `r` belongs to region
    `owners[r]` and covers `labels[rows[r], lefts[r]:rights[r]]`.
    """

    labels: NDArray[np.int32]
    numbers: NDArray[np.int32]
    owners: NDArray[np.intp]
    rows: NDArray[np.intp]
    lefts: NDArray[np.intp]
    rights: NDArray[np.intp]

    @classmethod
    def of(cls, labels: NDArray[np.int32], numbers: NDArray[np.int32] | None = None) -> Self:
        """`numbers` is ascending and includes all those in `labels`, which are the default."""
        starts, lengths, run_numbers = _runs(labels)
        numbers = np.unique(run_numbers) if numbers is None else numbers
        rows, lefts = np.divmod(starts, labels.shape[1])
        return cls(labels, numbers, numbers.searchsorted(run_numbers), rows, lefts, lefts + lengths)

    @cached_property
    def lengths(self) -> NDArray[np.intp]:
        return self.rights - self.lefts

    @cached_property
    def areas(self) -> NDArray[np.intp]:
        return self.sum_runs(self.lengths).astype(np.intp)

    @cached_property
    def positions(self) -> NDArray[np.intp]:
        """The flat position of every pixel, region after region."""
        return ranges(self.rows * self.labels.shape[1] + self.lefts, self.lengths)

    @cached_property
    def centres(self) -> NDArray[np.float64]:
        """(n, 2): x, y."""
        middles = (self.lefts + self.rights - 1) / 2
        return np.column_stack([self.mean_runs(middles), self.mean_runs(self.rows)])

    @cached_property
    def boxes(self) -> NDArray[np.intp]:
        """(n, 4): top, left, and the exclusive bottom, right. All 0 for an empty region."""
        firsts = np.flatnonzero(np.diff(self.owners, prepend=-1))
        near = np.minimum.reduceat([self.rows, self.lefts], firsts, axis=1)
        far = np.maximum.reduceat([self.rows + 1, self.rights], firsts, axis=1)
        boxes = np.zeros((len(self.numbers), 4), np.intp)
        boxes[self.owners[firsts]] = np.vstack([near, far]).T
        return boxes

    def sum_runs(self, values: NDArray[Any]) -> NDArray[np.float64]:
        """Each region's sum of one value for each run."""
        return np.bincount(self.owners, values, len(self.numbers)).astype(np.float64)

    def mean_runs(self, values: NDArray[Any]) -> NDArray[np.float64]:
        """Each region's mean over its pixels, given each run's mean."""
        return ratio(self.sum_runs(values * self.lengths), self.areas)

    def sum_pixels(self, values: NDArray[Any]) -> NDArray[np.float64]:
        """Each region's sum of one value for each of `positions`."""
        filled = self.areas > 0
        firsts = (self.areas.cumsum() - self.areas)[filled]
        sums = np.zeros(len(self.numbers))
        sums[filled] = np.add.reduceat(values, firsts, dtype=np.float64)
        return sums


def ranges(starts: NDArray[np.intp], lengths: NDArray[np.intp]) -> NDArray[np.intp]:
    """`arange(start, start + length)` for each pair, joined."""
    joined = np.repeat(starts - (lengths.cumsum() - lengths), lengths)
    joined += np.arange(len(joined))
    return joined


def ratio(above: NDArray[Any], below: NDArray[Any]) -> NDArray[np.float64]:
    """`above / below`, and 0 where `below` is 0."""
    result = np.zeros(len(above))
    np.divide(above, below, out=result, where=below != 0)
    return result


def _runs(
    labels: NDArray[np.int32],
) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.int32]]:
    """The flat start, length and number of each run, in order of number."""
    begins = np.ones(labels.shape, bool)
    np.not_equal(labels[:, 1:], labels[:, :-1], out=begins[:, 1:])
    starts = np.flatnonzero(begins)
    lengths, numbers = np.diff(starts, append=labels.size), labels.take(starts)
    kept = np.flatnonzero(numbers)
    kept = kept[np.argsort(numbers[kept], kind="stable")]
    return starts[kept], lengths[kept], numbers[kept]
