"""What a learner is given, what it returns, and the learners by name."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from celltally.errors import InputError

LEARNERS = ("default", "paper")


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """People's labels, in two stages or more. A feature is NaN where an image lacks its channel."""

    names: tuple[str, ...]
    features: NDArray[np.float32]  # (n, len(names))
    stages: NDArray[np.integer[Any]]  # (n,) ids
    images: NDArray[np.integer[Any]]  # (n,) ids
    unlabelled: NDArray[np.float32]  # (m, len(names))
    accept: float
    seed: int


class Classifier(Protocol):
    @property
    def classes_(self) -> NDArray[Any]:
        """The stage ids, in the order of the probabilities' columns."""

    def predict_proba(self, X: NDArray[np.float32]) -> NDArray[np.float64]:
        """(cells, stages), from all the training set's columns."""


def fit_learner(name: str, training: TrainingSet) -> Classifier:
    if name not in LEARNERS:
        raise InputError(f"There is no learner {name!r}. Choose from: {', '.join(LEARNERS)}.")
    # Imported here, so that reading the names above does not load scikit-learn.
    from celltally.learning.paper import fit_paper

    return fit_paper(
        training.names, training.features, training.stages, training.unlabelled, training.accept
    )
