"""Cells that are unlike anything labelled. Held-out labels say nothing about them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from celltally.learning.geometry import FAR, Scale, squared_distances
from celltally.learning.lighting import LIGHTING, PIXEL_SIZE

Matrix = NDArray[np.float32]
ANCHORS = 256  # labelled cells that stand for the rest, so that scoring time has a bound
USUAL = 0.97  # this share of the labelled cells is ordinary
# At so many times the ordinary distance confidence begins to fall, and reaches its least.
STRANGE, ALIEN = 1.15, 1.6
LEAST_TRUST = 0.5
SAME = 0.1  # a mean squared difference below this is ordinary, however alike the labelled cells
SAME_LIGHT = 0.1  # and so is lighting within this share of the signal
SAME_PIXELS = 1.08  # and a pixel size within this factor


class Familiarity:
    """Each kind of feature is judged apart: a dimmer plate has quite ordinary shapes.

    Scales come from the labelled cells alone. With the strange cells in them, they would stretch
    until nothing looked strange.
    """

    def __init__(self, labelled: Matrix, names: Sequence[str], seed: int) -> None:
        cells = labelled[np.random.default_rng(seed).permutation(len(labelled))[: 8 * ANCHORS]]
        kinds = np.array([name[: name.find(".") + 1] for name in names])
        sized = np.array(names) == PIXEL_SIZE
        self._lighting, self._size = (
            np.flatnonzero((kinds == LIGHTING) & ~sized),
            np.flatnonzero(sized),
        )
        self._sizes = np.unique(labelled[:, self._size])
        self._kinds = {
            kind: np.flatnonzero(kinds == kind)
            for kind in np.unique(kinds[kinds != LIGHTING]).tolist()
        }
        self._middle, self._reach = _usual_lighting(cells[:, self._lighting])
        self._scale = Scale.of(cells[:, : len(names)])
        points = self._scale(cells[:, : len(names)], FAR)
        self._anchors = [_anchors(points[:, columns]) for columns in self._kinds.values()]

    def trust(self, features: Matrix) -> NDArray[np.float64]:
        """A factor for each cell's confidence."""
        return np.asarray(np.interp(self.strangeness(features), [STRANGE, ALIEN], [1, LEAST_TRUST]))

    def strangeness(self, features: Matrix) -> NDArray[Any]:
        """The distance from the labelled cells over the ordinary one, in the worst kind."""
        return np.asarray(np.fmax.reduce(list(self._by_kind(features).values())))

    def causes(self, features: Matrix) -> dict[str, float]:
        """The share of the cells that are strange in each kind."""
        return {kind: float(np.mean(by > STRANGE)) for kind, by in self._by_kind(features).items()}

    def _by_kind(self, features: Matrix) -> dict[str, NDArray[Any]]:
        points = self._scale(features[:, : len(self._scale.centre)], FAR)
        ratios = {
            kind[:-1]: np.sqrt(
                squared_distances(points.take(columns, axis=1), anchors).min(axis=1) / usual
            )
            for (kind, columns), (anchors, usual) in zip(
                self._kinds.items(), self._anchors, strict=True
            )
        }
        lit = np.abs(features.take(self._lighting, axis=1) - self._middle) / self._reach
        factors = np.abs(np.log(features[:, self._size, None] / self._sizes))
        nearest = np.fmin.reduce(factors, axis=(1, 2), initial=np.nan) / np.log(SAME_PIXELS)
        return ratios | {
            "brightness": np.fmax.reduce(lit, axis=1, initial=0),
            "pixel size": nearest,
        }


def _usual_lighting(lighting: Matrix) -> tuple[NDArray[Any], NDArray[Any]]:
    """The middle and the half-width of each column's range: the grounds, then the signals."""
    known = np.where(np.isnan(lighting).all(axis=0), 0, lighting)
    if known.size == 0:
        return np.empty(0), np.empty(0)
    low, high = np.nanquantile(known, [(1 - USUAL) / 2, (1 + USUAL) / 2], axis=0)
    signals = np.abs(np.split((low + high) / 2, 2)[1])
    return (low + high) / 2, np.maximum((high - low) / 2, SAME_LIGHT * np.tile(signals, 2) + 1e-9)


def _anchors(points: Matrix) -> tuple[Matrix, float]:
    """Some of the points, and the ordinary squared distance from a point to the nearest other.

    Half are those that the first half leaves furthest out, so that a rare stage has some.
    """
    chosen = np.arange(min(len(points), ANCHORS // 2))
    left_out = squared_distances(points[len(chosen) :], points[chosen]).min(axis=1)
    chosen = np.append(chosen, len(chosen) + np.argsort(-left_out, kind="stable")[: ANCHORS // 2])
    distances = squared_distances(points, points[chosen])
    distances[chosen, np.arange(len(chosen))] = np.inf
    ordinary = float(np.quantile(distances.min(axis=1), USUAL))
    return points[chosen], max(ordinary, SAME * points.shape[1])
