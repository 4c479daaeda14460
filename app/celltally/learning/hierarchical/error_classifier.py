"""The error classifier: one more component, whose cells are those that the others got wrong."""

import numpy as np
from numpy.typing import NDArray

from celltally.learning.hierarchical.arrays import Floats, Indices, Matrix
from celltally.learning.hierarchical.components import fit_with_unseen
from celltally.learning.hierarchical.folds import FOLDS
from celltally.learning.hierarchical.member import Member, Trainer

MOST_CELLS = 3_000


def fit_error_classifier(
    trainer: Trainer, X: Matrix, targets: Indices, wrong: NDArray[np.bool_]
) -> tuple[Member, Floats]:
    """The classifier, and for each cell the output of a copy that did not see it."""
    rng = np.random.default_rng(trainer.seed)
    mistakes = rng.permutation(np.flatnonzero(wrong))[:MOST_CELLS]
    folds, only = rng.permutation(len(X)) % FOLDS, np.zeros((len(X), 1), np.intp)
    fitted, unseen = fit_with_unseen(trainer, X, targets, [mistakes], only, folds)
    return fitted.members[0], unseen[:, 0]
