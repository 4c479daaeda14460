"""Which cells to show to people next.

Both strategies sort cells into as many groups of look-alikes as a batch has places, and then deal
from the groups in turn. So each batch is varied, wherever in the list it starts.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

GROUPS = 25
DIMENSIONS = 16
FITTED_CELLS = 3_000  # enough to place the axes and the centres
ROUNDS = 10
OUTLIER = 4.0  # standard deviations; one wild value should not earn a group of its own
SHORTLIST = 5  # times the number of cells asked for

Points = NDArray[np.float64]


def varied_cells(features: NDArray[Any], size: int, seed: int) -> NDArray[np.intp]:
    """Up to `size` row indices: the cell nearest to each k-means centre, then random members."""
    if len(features) == 0:
        return np.empty(0, np.intp)
    rng = np.random.default_rng(seed)
    groups, distances = _group(features, min(size, GROUPS), rng)
    typical = _places(groups, distances) == 0
    return _deal(groups, rng.random(len(groups)) - typical)[:size]


def doubtful_cells(
    features: NDArray[Any], probabilities: NDArray[Any], below: float, size: int, seed: int
) -> NDArray[np.intp]:
    """Up to `size` indices of cells with a confidence under `below`, the most useful first.

    Useful cells have a small margin between their two likeliest stages, and differ from each other.
    """
    doubtful = np.flatnonzero(probabilities.max(axis=1) < float(below))
    if doubtful.size == 0 or size == 0:
        return np.empty(0, np.intp)
    ranked = np.sort(probabilities[doubtful], axis=1)
    by_margin = np.argsort(ranked[:, -1] - ranked[:, -2], kind="stable")
    shortlist = doubtful[by_margin[: SHORTLIST * size]]
    groups, _ = _group(features[shortlist], min(size, GROUPS), np.random.default_rng(seed))
    return shortlist[_deal(groups, np.arange(len(shortlist)))[:size]]


def _places(groups: NDArray[np.intp], keys: NDArray[Any]) -> NDArray[np.intp]:
    """Each cell's place within its group, from 0 for the lowest key."""
    order = np.lexsort((keys, groups))
    places = np.empty_like(order)
    places[order] = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    return places


def _deal(groups: NDArray[np.intp], keys: NDArray[Any]) -> NDArray[np.intp]:
    """Every group's first cell, then every group's second, and so on."""
    return np.lexsort((keys, _places(groups, keys)))


def _group(
    features: NDArray[Any], count: int, rng: np.random.Generator
) -> tuple[NDArray[np.intp], Points]:
    """Each cell's k-means group, and its squared distance from that group's centre."""
    sample = rng.permutation(len(features))[:FITTED_CELLS]
    points = _embed(features, sample)
    distances = _squared_distances(points, _k_means(points[sample], count, rng))
    return distances.argmin(axis=1), distances.min(axis=1)


def _embed(features: NDArray[Any], sample: NDArray[np.intp]) -> Points:
    """The first principal components of the standardised features; a missing value is average."""
    known = np.ma.masked_invalid(features[sample].astype(np.float64))
    mean, spread = known.mean(axis=0).filled(0), known.std(axis=0).filled(0)
    scores = (features - mean) / np.where(spread > 0, spread, np.inf)
    scores[np.isnan(scores)] = 0
    scores.clip(-OUTLIER, OUTLIER, out=scores)
    fitted = scores[sample]
    _, axes = np.linalg.eigh(fitted.T @ fitted)
    return np.asarray(scores @ axes[:, -DIMENSIONS:])


def _k_means(points: Points, count: int, rng: np.random.Generator) -> Points:
    """Lloyd's rounds. SciPy's version warns or fails when cells are identical."""
    centres = _spread_centres(points, count, rng)
    for _ in range(ROUNDS):
        groups = _squared_distances(points, centres).argmin(axis=1)
        centres = np.array([points[groups == group].mean(axis=0) for group in np.unique(groups)])
    return centres


def _spread_centres(points: Points, count: int, rng: np.random.Generator) -> Points:
    """The k-means++ start, with fewer centres if there are fewer distinct points."""
    centres = [points[0]]
    gaps = ((points - points[0]) ** 2).sum(axis=1)
    while len(centres) < count and gaps.any():
        centres.append(points[rng.choice(len(points), p=gaps / gaps.sum())])
        gaps = np.minimum(gaps, ((points - centres[-1]) ** 2).sum(axis=1))
    return np.array(centres)


def _squared_distances(points: Points, centres: Points) -> Points:
    squares = (points**2).sum(axis=1, keepdims=True) + (centres**2).sum(axis=1)
    return np.asarray(squares - 2 * points @ centres.T)
