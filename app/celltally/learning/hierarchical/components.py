"""One component classifier for each cluster, and their outputs for cells that they did not see."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from celltally.learning.hierarchical.clustering import Cluster
from celltally.learning.hierarchical.member import Member, Trainer

Matrix = NDArray[np.float32]
Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
FOLDS = 3
MOST_HELD_OUT = 16_000  # bounds the cost of all that is trained on the components' outputs
NEVER = -1  # the fold of a cell that is not held out


@dataclass(frozen=True, eq=False)
class Components:
    members: list[Member]

    @classmethod
    def fit(cls, trainer: Trainer, X: Matrix, targets: Indices, shares: Sequence[Indices]) -> Self:
        """`shares` has each component's training rows."""

        def one(place: int) -> Member:
            return trainer.fit(X[shares[place]], targets[shares[place]], place)

        return cls(trainer.map(one, range(len(shares))))

    def outputs(self, X: Matrix, ranks: Indices) -> Floats:
        """(cells, ranks, targets). A component is run only on the cells that rank it."""
        outputs = np.empty((*ranks.shape, self.members[0].count))
        for place, member in enumerate(self.members):
            rows, positions = np.nonzero(ranks == place)
            outputs[rows, positions] = member(X[rows])
        return outputs


def training_shares(clusters: Sequence[Cluster], ranks: Indices) -> list[Indices]:
    """A cluster's members, and the cells along its border: those that have it in `ranks`."""
    return [
        np.union1d(cluster.members, np.nonzero(ranks == place)[0])
        for place, cluster in enumerate(clusters)
    ]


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


def unseen_outputs(
    trainer: Trainer,
    X: Matrix,
    targets: Indices,
    shares: Sequence[Indices],
    ranks: Indices,
    folds: Indices,
) -> Floats:
    """As `Components.outputs`, for the cells that are in a fold, from copies fitted without it."""
    held = folds[folds != NEVER]
    outputs = np.empty((len(held), ranks.shape[1], trainer.count))
    for fold in np.unique(held):
        copies = Components.fit(trainer, X, targets, [rows[folds[rows] != fold] for rows in shares])
        outputs[held == fold] = copies.outputs(X[folds == fold], ranks[folds == fold])
    return outputs
