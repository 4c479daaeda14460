"""Cells with much the same probabilities share a bin, so that counting needs only tallies."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from celltally.learning.geometry import squared_distances
from celltally.learning.variety import k_means

MOST_PER_STAGE, MOST_IN_ALL = 14, 160
FITTED_CELLS = 1_500  # for one stage


def make_bins(probabilities: NDArray[Any], seed: int) -> NDArray[np.float32]:
    """Each bin's typical probabilities. Every predicted stage has its own, however rare it is."""
    points, best = _spread_out(probabilities), probabilities.argmax(axis=1)
    count = int(np.clip(MOST_IN_ALL // probabilities.shape[1], 2, MOST_PER_STAGE))
    rng = np.random.default_rng(seed)
    centres = [k_means(points[best == k][:FITTED_CELLS], count, rng) for k in np.unique(best)]
    typical = np.concatenate(centres) ** 3
    return np.asarray(typical / typical.sum(axis=1, keepdims=True), np.float32)


def assign_bins(bins: NDArray[np.float32], probabilities: NDArray[Any]) -> NDArray[np.int16]:
    distances = squared_distances(_spread_out(probabilities), _spread_out(bins))
    return np.asarray(distances.argmin(axis=1), np.int16)


def _spread_out(probabilities: NDArray[Any]) -> NDArray[Any]:
    """Whether a rival stage has 1% or 5% matters more than whether it has 31% or 35%."""
    return np.asarray(np.cbrt(probabilities, dtype=np.float32))
