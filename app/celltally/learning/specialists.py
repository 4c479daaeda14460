"""The learner `hierarchical`: Chou and Shapiro's classifier as the only view."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin

from celltally.learning.calibrated import Layout, View
from celltally.learning.hierarchical.classifier import HierarchicalClassifier
from celltally.learning.members import Relevance

Matrix = NDArray[np.float32]
RELEVANT = 200


class Specialists(ClassifierMixin, BaseEstimator):
    def __init__(self, random_state: int) -> None:
        self.random_state = random_state

    def fit(self, X: Matrix, y: NDArray[Any]) -> Self:
        self.relevance_ = Relevance(RELEVANT).fit(X, y)
        self.classifier_ = HierarchicalClassifier(random_state=self.random_state)
        self.classes_ = self.classifier_.fit(self.space(X), y).classes_
        return self

    def predict_proba(self, X: Matrix) -> NDArray[np.float64]:
        return self.classifier_.predict_proba(self.space(X))

    def space(self, X: Matrix) -> Matrix:
        return self.relevance_.transform(X)


def hierarchical_views(layout: Layout) -> dict[str, View]:
    return {"hierarchy": View(Specialists(layout.seed), layout.measured, 1.0)}
