"""Which cells are held out, so that each level learns from outputs for unseen cells."""

from collections.abc import Callable

import numpy as np

from celltally.learning.held_out import cross_predict
from celltally.learning.hierarchical.arrays import Floats, Indices, Matrix

FOLDS = 3
MOST_HELD_OUT = 16_000  # bounds the cost of all that is trained on the components' outputs
NEVER = -1  # the fold of a cell that is not held out


def deal_folds(targets: Indices, seed: int, most: int = MOST_HELD_OUT) -> Indices:
    """Folds with even shares of each target. A large table needs only some of them held out."""
    order = np.random.default_rng(seed).permutation(len(targets))
    order = order[np.argsort(targets[order], kind="stable")]
    count = max(FOLDS, len(targets) // most)
    folds = np.empty(len(targets), np.intp)
    folds[order] = np.arange(len(targets)) % count
    # One cell of each target is always held out, so that the super-classifier meets them all.
    folds[folds >= max(count * most // len(targets), 1)] = NEVER
    firsts = order[np.unique(targets[order], return_index=True)[1]]
    folds[firsts] = np.maximum(folds[firsts], 0)
    return folds


def unseen_probabilities(
    fit: Callable[[Matrix, Indices], Callable[[Matrix], Floats]],
    X: Matrix,
    targets: Indices,
    seed: int,
) -> Floats:
    """For every cell. A target's only cell stays in, so that each copy knows every target."""
    alone = np.bincount(targets)[targets] == 1
    return cross_predict(
        lambda held: fit(X[~held | alone], targets[~held | alone])(X[held]),
        deal_folds(targets, seed, most=len(targets)),
    )
