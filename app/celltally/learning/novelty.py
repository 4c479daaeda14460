"""Cells that are unlike anything labelled. Held-out labels say nothing about them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from celltally.learning.geometry import squared_distances

Matrix = NDArray[np.float32]
ANCHORS = 256  # labelled cells that stand for the rest, so that scoring time has a bound
USUAL = 0.97  # this quantile of the labelled cells' own distances is still ordinary
# At so many times the ordinary distance confidence begins to fall, and reaches its least.
STRANGE, ALIEN = 1.2, 1.7
LEAST_TRUST = 0.5
SAME = 0.1  # a mean squared difference below this is ordinary, however alike the labelled cells


@dataclass(frozen=True)
class Familiarity:
    """Judged in each group of columns apart: a dimmer plate has quite ordinary shapes."""

    groups: Sequence[NDArray[np.intp]]
    anchors: Sequence[Matrix]
    ordinary: Sequence[float]

    @classmethod
    def of(cls, labelled: Matrix, groups: Sequence[NDArray[np.intp]], seed: int) -> Self:
        shuffled = labelled[np.random.default_rng(seed).permutation(len(labelled))[: 8 * ANCHORS]]
        anchors, ordinary = [], []
        for columns in groups:
            points = shuffled[:, columns]
            chosen, gaps = _cover(points)
            anchors.append(points[chosen])
            ordinary.append(max(float(np.quantile(gaps, USUAL)), SAME * len(columns)))
        return cls(groups, anchors, ordinary)

    def strangeness(self, features: Matrix) -> NDArray[Any]:
        """The distance to the nearest labelled cell over the ordinary one, in the worst group."""
        ratios = [
            squared_distances(features.take(columns, axis=1), anchors).min(axis=1) / ordinary
            for columns, anchors, ordinary in zip(
                self.groups, self.anchors, self.ordinary, strict=True
            )
        ]
        return np.asarray(np.sqrt(np.max(ratios, axis=0)))

    def trust(self, features: Matrix) -> NDArray[np.float64]:
        """A factor for each cell's confidence."""
        return np.asarray(np.interp(self.strangeness(features), [STRANGE, ALIEN], [1, LEAST_TRUST]))


def _cover(points: Matrix) -> tuple[NDArray[np.intp], NDArray[Any]]:
    """The anchors, and each point's squared distance to the nearest anchor but itself.

    Half are the points that the first half leaves furthest out, so that a rare stage has some.
    """
    chosen = np.arange(min(len(points), ANCHORS // 2))
    left_out = squared_distances(points[len(chosen) :], points[chosen]).min(axis=1)
    chosen = np.append(chosen, len(chosen) + np.argsort(-left_out, kind="stable")[: ANCHORS // 2])
    distances = squared_distances(points, points[chosen])
    distances[chosen, np.arange(len(chosen))] = np.inf
    return chosen, distances.min(axis=1)
