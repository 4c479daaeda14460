"""One component classifier for each cluster, and their outputs for cells that they did not see."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from celltally.learning.hierarchical.arrays import Floats, Indices, Matrix
from celltally.learning.hierarchical.clustering import Cluster
from celltally.learning.hierarchical.folds import NEVER
from celltally.learning.hierarchical.member import Member, Trainer

NEGLIGIBLE = 0.1  # a share of held-out cells that is not worth fitting again for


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


def fit_with_unseen(
    trainer: Trainer,
    X: Matrix,
    targets: Indices,
    shares: Sequence[Indices],
    ranks: Indices,
    folds: Indices,
) -> tuple[Components, Floats]:
    """The components, and outputs for the cells that are in a fold from ones fitted without it."""
    held = folds[folds != NEVER]
    outputs = np.empty((len(held), ranks.shape[1], trainer.count))
    for fold in np.unique(held):
        copies = Components.fit(trainer, X, targets, [rows[folds[rows] != fold] for rows in shares])
        outputs[held == fold] = copies.outputs(X[folds == fold], ranks[folds == fold])
    if len(held) < NEGLIGIBLE * len(folds):
        return copies, outputs
    return Components.fit(trainer, X, targets, shares), outputs
