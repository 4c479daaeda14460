"""Cells as points: a scale that outliers cannot spoil, and distances."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

# How many spreads from the centre a value can lie: for learning, and for telling what is unusual.
NEAR, FAR = 4.0, 10.0
PERCENTILE_SPREADS = 2.56  # between a normal distribution's 10th and 90th percentiles


@dataclass(frozen=True)
class Scale:
    """Centres each column, and squeezes its tails. A missing value is typical."""

    centre: NDArray[np.float32]
    spread: NDArray[np.float32]

    @classmethod
    def of(cls, features: NDArray[Any]) -> Self:
        ordered = np.sort(features.T, axis=1)  # NaN last
        known = np.count_nonzero(~np.isnan(ordered), axis=1)
        places = np.rint(np.maximum(known - 1, 0)[:, None] * [0, 0.1, 0.5, 0.9, 1]).astype(int)
        least, low, centre, high, most = np.nan_to_num(np.take_along_axis(ordered, places, 1)).T
        spread = np.where(high > low, high - low, most - least) / PERCENTILE_SPREADS
        # What differs only by rounding is no difference.
        spread = np.where(spread > 1e-5 * np.abs(centre), spread, np.inf)
        return cls(centre.astype(np.float32), spread.astype(np.float32))

    def __call__(self, features: NDArray[Any], reach: float = NEAR) -> NDArray[np.float32]:
        scores = np.subtract(features, self.centre, dtype=np.float32)
        shrink = np.abs(scores)
        shrink += reach * self.spread
        scores /= shrink
        scores *= np.float32(reach + 1)  # brings a normal column back to a spread of about 1
        scores[np.isnan(scores)] = 0
        return np.asarray(scores)


def squared_distances(points: NDArray[Any], others: NDArray[Any]) -> NDArray[Any]:
    distances = points @ (-2 * others.T)
    distances += np.einsum("ij,ij->i", points, points)[:, None]
    distances += np.einsum("ij,ij->i", others, others)
    return np.maximum(distances, 0, out=distances)  # type: ignore[no-any-return]


@dataclass(frozen=True)
class Axes:
    """Principal components, scaled together so that their mean variance is 1."""

    centre: NDArray[np.float32]
    directions: NDArray[np.float32]

    @classmethod
    def of(cls, points: NDArray[np.float32], count: int, whitening: float = 0) -> Self:
        """`whitening` is from 0, for the axes as they are, to 1, for equal spreads."""
        centre = points.mean(axis=0)
        variances, directions = np.linalg.eigh(
            (points - centre).T @ (points - centre) / len(points)
        )
        variances = np.maximum(variances[-count:], 1e-6 * variances[-1] + 1e-12)
        stretch = variances ** (-whitening / 2)
        return cls(
            centre, directions[:, -count:] * stretch / np.sqrt(np.mean(variances * stretch**2))
        )

    def __call__(self, points: NDArray[np.float32]) -> NDArray[np.float32]:
        return np.asarray(points @ self.directions - self.centre @ self.directions)
