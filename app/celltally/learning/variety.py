"""Choosing cells by their looks alone: before there is a model, and to find what it has missed."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from celltally.learning.geometry import FAR, NEAR, Axes, Scale, squared_distances

GROUPS = 25
DIMENSIONS = 24
FITTED_CELLS = 2_000  # enough to place the axes and the centres
MOST_COLUMNS = 400  # of more, every second or third says much the same
ROUNDS = 10
COMPANY = 4  # a new kind of cell has at least so many look-alikes; a smudge has none

Points = NDArray[np.float32]


def looks(features: NDArray[Any], for_novelty: bool = False) -> Points:
    """The first principal components of the standardised features, which are in random order."""
    some = features[:, :: 1 + features.shape[1] // MOST_COLUMNS]
    scores = Scale.of(some[:FITTED_CELLS])(some, FAR if for_novelty else NEAR)
    return Axes.of(scores[:FITTED_CELLS], DIMENSIONS, whitening=0.5 * for_novelty)(scores)


def varied_cells(features: NDArray[Any], size: int, seed: int) -> NDArray[np.intp]:
    """Up to `size` row indices: the cell nearest to each k-means centre, then random members.

    They are dealt from the groups in turn, so each batch is varied wherever in the list it starts.
    """
    if len(features) == 0:
        return np.empty(0, np.intp)
    rng = np.random.default_rng(seed)
    order = rng.permutation(len(features))
    points = looks(features[order]).astype(np.float64)
    distances = squared_distances(points, k_means(points[:FITTED_CELLS], min(size, GROUPS), rng))
    groups = distances.argmin(axis=1)
    keys = rng.random(len(groups)) - (_places(groups, distances.min(axis=1)) == 0)
    return order[np.lexsort((keys, _places(groups, keys)))[:size]]


def unexplored(cells: Points, labelled: Points, size: int) -> NDArray[np.intp]:
    """Cells that are much nearer to a few others than to any labelled cell or earlier pick."""
    among = squared_distances(cells, cells)
    company = np.partition(among, min(COMPANY, len(cells) - 1), axis=1)[
        :, min(COMPANY, len(cells) - 1)
    ]
    gaps, picks = squared_distances(cells, labelled).min(axis=1), []
    for _ in range(min(size, len(cells))):
        picks.append(int((gaps - company).argmax()))
        gaps = np.minimum(gaps, among[picks[-1]])
        company[picks[-1]] = np.inf
    return np.array(picks, np.intp)


def _places(groups: NDArray[np.intp], keys: NDArray[Any]) -> NDArray[np.intp]:
    """Each cell's place within its group, from 0 for the lowest key."""
    order = np.lexsort((keys, groups))
    places = np.empty_like(order)
    places[order] = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    return places


def k_means(points: NDArray[Any], count: int, rng: np.random.Generator) -> NDArray[Any]:
    """Lloyd's rounds. SciPy's version warns or fails when cells are identical."""
    centres = _spread_centres(points, count, rng)
    for _ in range(ROUNDS):
        groups = squared_distances(points, centres).argmin(axis=1)
        centres = np.array([points[groups == group].mean(axis=0) for group in np.unique(groups)])
    return centres


def _spread_centres(points: NDArray[Any], count: int, rng: np.random.Generator) -> NDArray[Any]:
    """The k-means++ start, with fewer centres if there are fewer distinct points."""
    centres = [points[0]]
    gaps = ((points - points[0]) ** 2).sum(axis=1)
    while len(centres) < count and gaps.any():
        centres.append(points[rng.choice(len(points), p=gaps / gaps.sum())])
        gaps = np.minimum(gaps, ((points - centres[-1]) ** 2).sum(axis=1))
    return np.array(centres)
