"""Linear discriminant analysis that also learns from the cells that nobody has labelled.

A few labels place the stages' centres well enough, but cannot show how hundreds of features vary
together within a stage. The unlabelled cells can, each weighted by its probabilities.
"""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin

from celltally.learning.members import Relevance

Matrix = NDArray[np.float32]
RELEVANT = 220
PRETRAINED_WEIGHT = 0.7  # of that view's spread, against the measurements'
UNLABELLED_WEIGHT = 0.2  # of a label's
PENALTY = 70.0  # the covariance is shrunk as if by so many cells with unrelated features
FIRST_TRUST = 0.5  # the labels alone are too sure of the unlabelled cells
SCORE_UNIT = 10  # in `space`, so many log odds are as far as the spread of all features
ROUNDS = 2  # more let the large stages swallow the small ones


class Discriminant(ClassifierMixin, BaseEstimator):
    """Columns from `measured` on are the pretrained view's, and are all kept."""

    def __init__(self, unlabelled: Matrix, measured: int) -> None:
        self.unlabelled = unlabelled
        self.measured = measured

    def fit(self, X: Matrix, y: NDArray[Any]) -> Self:
        self.classes_ = np.unique(y)
        self.relevance_ = Relevance(RELEVANT).fit(X[:, : self.measured], y)
        labelled, others = self._points(X), self._points(self.unlabelled)
        both, shares = np.vstack([labelled, others]), np.float32(y[:, None] == self.classes_)
        self._solve(labelled, shares, shares)
        for trust in (FIRST_TRUST, *[1.0] * (ROUNDS - 1)):
            guessed = np.float32(UNLABELLED_WEIGHT * self._probabilities(others, trust))
            self._solve(both, np.vstack([shares, guessed]), shares)
        return self

    def predict_proba(self, X: Matrix) -> NDArray[np.float64]:
        return self._probabilities(self._points(X), 1)

    def predict(self, X: Matrix) -> NDArray[Any]:
        return np.asarray(self.classes_[self.predict_proba(X).argmax(axis=1)])

    def space(self, X: Matrix) -> Matrix:
        points = self._points(X)
        scores = points @ self.coefficients_
        scores -= scores.mean(axis=1, keepdims=True)
        return np.hstack([scores / SCORE_UNIT, points / points.shape[1] ** 0.5])

    def _points(self, X: Matrix) -> Matrix:
        """The columns that it works on, as it weights them."""
        relevant, described = self.relevance_.transform(X), X[:, self.measured :]
        weight = PRETRAINED_WEIGHT * (relevant.shape[1] / max(described.shape[1], 1)) ** 0.5
        return np.hstack([relevant, described * np.float32(weight)])

    def _solve(self, points: Matrix, shares: Any, labels: Any) -> None:
        """`shares` is each point's weight in each stage. The priors stay the labels' own."""
        sizes = shares.sum(axis=0)
        centres = shares.T @ points / sizes[:, None]
        scatter = (points.T * shares.sum(axis=1)) @ points - (centres.T * sizes) @ centres
        covariance = np.float64(scatter) / sizes.sum()
        # Stages of one label each have no spread at all.
        spread = max(np.trace(covariance), 0.05 * points.var(axis=0).sum(), 1e-6) / len(covariance)
        covariance += PENALTY / sizes.sum() * spread * np.eye(len(covariance))
        self.coefficients_ = np.float32(solve(covariance, centres.T, assume_a="pos"))
        lengths = (centres.T * self.coefficients_).sum(axis=0)
        self.intercepts_ = np.log(labels.mean(axis=0)) - lengths / 2

    def _probabilities(self, points: Matrix, trust: float) -> NDArray[np.float64]:
        scores = np.asarray(points @ self.coefficients_ + self.intercepts_, np.float64)
        return np.asarray(softmax(trust * scores, axis=1))
