"""The reduced feature set: the columns that a first round of components relied on."""

from collections.abc import Sequence

import numpy as np

from celltally.learning.hierarchical.arrays import Floats, Indices, Matrix
from celltally.learning.hierarchical.components import Components
from celltally.learning.hierarchical.forest import importances
from celltally.learning.hierarchical.member import Member, Trainer

MOST_CELLS = 1_000  # for one component of the first round
FEWEST_KEPT = 100


def default_count(columns: int) -> int:
    """A quarter, as the paper kept 74 of 291."""
    return max(FEWEST_KEPT, columns // 4)


def reduced_features(
    trainer: Trainer, X: Matrix, targets: Indices, shares: Sequence[Indices], count: int
) -> Indices:
    if count >= X.shape[1]:
        return np.arange(X.shape[1])
    rng = np.random.default_rng(trainer.seed)
    samples = [rng.permutation(rows)[:MOST_CELLS] for rows in shares]
    first = zip(Components.fit(trainer, X, targets, samples).members, samples, strict=True)
    reliance = np.sum([len(rows) * _reliance(one, X[rows], trainer.seed) for one, rows in first], 0)
    return np.sort(np.argsort(-reliance, kind="stable")[:count])


def _reliance(member: Member, X: Matrix, seed: int) -> Floats:
    """A learner that does not say which columns it uses is imitated by trees, which do."""
    said = getattr(member.estimator, "feature_importances_", None)
    if said is None:
        said = importances(X, member(X).argmax(axis=1), seed, trees=16)
    return np.nan_to_num(said)
