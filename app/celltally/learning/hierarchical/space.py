"""The space in which cells are clustered and clusters are ranked.

Over hundreds of features all distances are nearly equal, and no threshold gives a useful graph.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from celltally.learning.hierarchical.arrays import Floats, Indices, Matrix
from celltally.learning.members import Relevance

COLUMNS = 100
AXES = 6
FAR = 4.0  # standard deviations; a rare value must not decide a distance alone
FARTHEST = 1e6  # well inside float32, also when squared
MOST_CELLS = 16_000  # that the axes are fitted on


@dataclass(frozen=True, eq=False)
class Standard:
    """Columns with a variance of 1, as float32. A constant column becomes 0."""

    origin: Floats
    factor: Floats

    @classmethod
    def of(cls, table: NDArray[Any], centred: bool) -> Self:
        mean = table.mean(axis=0, dtype=float)
        squares = sum(((part - mean) ** 2).sum(axis=0) for part in _parts(table))
        varies = (np.ptp(table, axis=0) > 0) & (squares > 0)
        factor = varies / np.sqrt(np.where(varies, squares, 1) / len(table))
        return cls(mean * centred, factor)

    def __call__(self, table: NDArray[Any]) -> Matrix:
        scaled = ((part - self.origin) * self.factor for part in _parts(table))
        return np.vstack([part.clip(-FARTHEST, FARTHEST).astype(np.float32) for part in scaled])


@dataclass(frozen=True, eq=False)
class Space:
    """The main axes of the columns, each column weighted by how well it tells the classes apart."""

    relevance: Relevance
    axes: Floats

    @classmethod
    def of(cls, X: Matrix, classes: Indices, seed: int) -> Self:
        rows = np.random.default_rng(seed).permutation(len(X))[:MOST_CELLS]
        tamed = X[rows].clip(-FAR, FAR)
        relevance = Relevance(COLUMNS).fit(tamed, classes[rows])
        weighted = relevance.transform(tamed).astype(float)
        weighted -= weighted.mean(axis=0)
        return cls(relevance, np.linalg.eigh(weighted.T @ weighted)[1][:, : -AXES - 1 : -1])

    def __call__(self, X: Matrix) -> Floats:
        tamed = (part.clip(-FAR, FAR) for part in _parts(X))
        return np.vstack([self.relevance.transform(part) @ self.axes for part in tamed])


def _parts(table: NDArray[Any]) -> list[NDArray[Any]]:
    return np.array_split(table, 1 + len(table) // 10_000)
