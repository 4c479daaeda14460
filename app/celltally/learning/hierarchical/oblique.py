"""Extra columns for the default learners' trees, which otherwise cut only along the features."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import eigh

from celltally.learning.hierarchical.arrays import Floats, Indices, Matrix
from celltally.learning.hierarchical.space import FAR
from celltally.learning.members import Relevance

PAIRS = 30
AXES = 8
MOST_COLUMNS = 400  # for the axes, which take time with the cube of this
PENALTY = 30.0  # the covariance is shrunk as if by so many cells with unrelated features


@dataclass(frozen=True, eq=False)
class Oblique:
    directions: Floats  # (columns, extra columns)

    @classmethod
    def of(cls, importances: Floats, seed: int, *axes: Floats) -> Self:
        """Random mixtures of two columns, drawn by their importance, and the given axes."""
        rng, count = np.random.default_rng(seed), min(PAIRS, len(importances))
        chances = importances + 1e-9
        pairs = np.zeros((len(chances), count))
        drawn = rng.choice(len(chances), (2, count), p=chances / chances.sum())
        pairs[drawn, np.arange(count)] = rng.normal(size=(2, count))
        return cls(np.hstack([pairs, *axes]))

    def __call__(self, X: Matrix) -> Matrix:
        return np.hstack([X, X.clip(-FAR, FAR) @ self.directions], dtype=np.float32)


def discriminant_axes(X: Matrix, y: Indices) -> Floats:
    """Fisher's directions, (columns, axes). Within one cluster they fit far better than overall."""
    if X.shape[1] > MOST_COLUMNS:
        columns = Relevance(MOST_COLUMNS).fit(X, y).columns_
        axes = np.zeros((X.shape[1], min(y.max(), AXES)))
        axes[columns] = discriminant_axes(X[:, columns], y)
        return axes
    points, members = X.clip(-FAR, FAR).astype(float), np.eye(y.max() + 1)[y]
    points -= points.mean(axis=0)
    sums = members.T @ points
    between = (sums.T / members.sum(axis=0)) @ sums
    within = points.T @ points - between
    within += (PENALTY * np.trace(within) / X.size + 1e-3) * np.eye(len(within))
    return np.asarray(eigh(between, within)[1][:, ::-1][:, : min(y.max(), AXES)])
