"""A cell's sketch: 32 bytes that lie close where cells look alike. Labels have no part in it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from celltally.learning.geometry import Axes, Scale, squared_distances
from celltally.learning.variety import unexplored, varied_cells

LENGTH = 32
STEPS = 8  # to an average axis's spread: fine enough for the last axis, and room for the first
RIDGE = 0.01
CANDIDATES = 1_600  # `unexplored` compares each with each
DISTANCES_AT_ONCE = 1_000_000

Sketches = NDArray[np.int8]


@dataclass(frozen=True)
class Basis:
    """The first principal components of the standardised features."""

    scale: Scale
    axes: Axes
    # Gives the same components from the measurements alone, by least squares. A cell that still
    # lacks the pretrained view would otherwise seem to be like all the others that do.
    stand_in: Axes

    @classmethod
    def of(cls, features: NDArray[np.float32], measured: int) -> Self:
        """Columns from `measured` on are the pretrained view's."""
        scale = Scale.of(features)
        scores = scale(features)
        axes = Axes.of(scores, LENGTH)
        if measured == features.shape[1]:
            return cls(scale, axes, axes)
        own = scores[:, :measured] - axes.centre[:measured]
        scatter = own.T @ own + RIDGE * len(own) * np.eye(measured, dtype=np.float32)
        directions = np.linalg.solve(scatter, own.T @ axes(scores))
        return cls(scale, axes, Axes(axes.centre[:measured], directions))

    @property
    def measured(self) -> int:
        return len(self.stand_in.centre)

    def __call__(self, features: NDArray[np.float32]) -> Sketches:
        scores, lacking = self.scale(features), np.isnan(features[:, -1])
        points = self.axes(scores)
        points[lacking] = self.stand_in(scores[lacking, : self.measured])
        return np.asarray(np.clip(np.rint(STEPS * points), -127, 127), np.int8)


def nearest(
    sketch: Sketches, runs: Iterable[tuple[NDArray[Any], Sketches]], size: int
) -> NDArray[np.int64]:
    """Of runs of cell numbers and their sketches: the nearest first, and then the lowest number."""
    best, point = np.empty(0, np.int64), sketch.astype(np.float32)
    for numbers, sketches in runs:
        points = sketches.astype(np.float32)  # exact, as every sum is a whole number below 2**24
        squares = np.einsum("ij,ij->i", points, points) - points @ (2 * point) + point @ point
        distances = squares.astype(np.int64)
        best = np.concatenate([best, distances << 40 | numbers])
        if len(best) > size:
            best = np.partition(best, size)[:size]
    return np.sort(best) & (1 << 40) - 1


def novel(cells: Sketches, labelled: Sketches, size: int, seed: int) -> NDArray[np.intp]:
    """Row indices of cells, in random order, that are unlike the labelled ones and each other."""
    points, known = cells.astype(np.float32), labelled.astype(np.float32)
    if len(points) == 0 or len(known) == 0:
        return varied_cells(points[:CANDIDATES], size, seed)
    parts = np.array_split(points, 1 + len(points) * len(known) // DISTANCES_AT_ONCE)
    closest = np.concatenate([squared_distances(part, known).argmin(axis=1) for part in parts])
    gaps = ((points - known[closest]) ** 2).sum(axis=1)
    gaps[: CANDIDATES // 2] = np.inf  # the farthest alone may all be smudges
    kept = np.argsort(-gaps, kind="stable")[:CANDIDATES]
    return kept[unexplored(points[kept], known[np.unique(closest[kept])], size)]
