"""Kernel ridge regression for the default learners."""

from typing import Self

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import softmax

from celltally.learning.hierarchical.arrays import Floats, Indices, Matrix
from celltally.learning.hierarchical.space import FAR
from celltally.learning.members import Relevance

COLUMNS = 100
BASIS = 400  # cells; bounds the cost of a prediction
PENALTY = 0.04
WIDTH = 2.5  # times the mean squared distance
SHARPNESS = 6.0  # turns scores of about 0 to 1 into log odds


class Ridge:
    """Targets are 0, 1, 2 and so on. In doubles, so that the batch cannot change an output."""

    def __init__(self, random_state: int) -> None:
        self.random_state = random_state

    def fit(self, X: Matrix, y: Indices) -> Self:
        self._relevance = Relevance(COLUMNS).fit(X.clip(-FAR, FAR), y)
        chosen = np.random.default_rng(self.random_state).permutation(len(X))[:BASIS]
        self._basis = self._points(X[chosen])
        self._width = WIDTH * 2 * self._basis.var(axis=0).sum() + 1e-6
        kernel, targets = self._kernel(X), np.eye(y.max() + 1)[y]
        self._shares = targets.mean(axis=0)
        system = kernel.T @ kernel + PENALTY * (kernel[chosen] + 1e-4 * np.eye(len(chosen)))
        right = kernel.T @ (targets - self._shares)
        self._coefficients = cho_solve(cho_factor(system, check_finite=False), right)
        return self

    def predict_proba(self, X: Matrix) -> Floats:
        scores = self._kernel(X) @ self._coefficients + self._shares
        return np.asarray(softmax(SHARPNESS * scores, axis=1))

    def _points(self, X: Matrix) -> Floats:
        return self._relevance.transform(X.clip(-FAR, FAR)).astype(float)

    def _kernel(self, X: Matrix) -> Floats:
        points = self._points(X)
        closeness = points @ (2 / self._width * self._basis.T)
        closeness -= (points**2).sum(axis=1, keepdims=True) / self._width
        closeness -= (self._basis**2).sum(axis=1) / self._width
        return np.asarray(np.exp(closeness, out=closeness))
