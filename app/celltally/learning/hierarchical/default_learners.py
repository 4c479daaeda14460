"""The component and the super-classifier that are used unless others are given.

Both take standardised float32 columns, and targets 0, 1, 2 and so on, each of which occurs.
"""

from typing import Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin

from celltally.learning.bayes_combiner import equation_4
from celltally.learning.hierarchical.forest import Forest
from celltally.learning.hierarchical.ridge import Ridge
from celltally.learning.view_weights import fit_weights

Matrix = NDArray[np.float32]
Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
COMPONENT_TREES = 12
KERNEL_SHARE = 0.3
SUPER_TREES = 60
SUPER_SHARE = 0.7
SMOOTHING = 0.01  # no vote says "impossible"
EXPECTED_WEIGHTS = (0.3, 0.4, 0.4)  # of the vote, the trees and the kernel, while cells are few


class DefaultComponent(ClassifierMixin, BaseEstimator):
    """The mean of a few extra trees and a kernel ridge regression."""

    def __init__(self, random_state: int = 0) -> None:
        self.random_state = random_state

    def fit(self, X: Matrix, y: Indices) -> Self:
        self.classes_ = np.unique(y)
        self.forest_ = Forest(COMPONENT_TREES, random_state=self.random_state).fit(X, y)
        self.ridge_ = Ridge(self.random_state).fit(X, y)
        return self

    def predict_proba(self, X: Matrix) -> Floats:
        trees, kernel = self.forest_.predict_proba(X), self.ridge_.predict_proba(X)
        return (1 - KERNEL_SHARE) * trees + KERNEL_SHARE * kernel

    def predict(self, X: Matrix) -> Indices:
        return np.asarray(self.predict_proba(X).argmax(axis=1))

    @property
    def feature_importances_(self) -> Floats:
        return self.forest_.feature_importances_


class DefaultSuper(ClassifierMixin, BaseEstimator):
    """A weighted product of the vote from below, trees on all inputs, and a kernel on the features.

    The vote is the first columns, and the features are the last `n_features`. The weights are
    fitted on unseen cells, which calibrates the product.
    """

    def __init__(self, n_features: int, random_state: int = 0) -> None:
        self.n_features = n_features
        self.random_state = random_state

    def fit(self, X: Matrix, y: Indices) -> Self:
        self.classes_, counts = np.unique(y, return_counts=True)
        self.log_priors_ = np.log(counts / len(y))
        self.forest_ = Forest(SUPER_TREES, SUPER_SHARE, self.random_state).fit(X, y)
        self.ridge_ = Ridge(self.random_state)
        kernel = self.ridge_.fit_unseen(X[:, -self.n_features :], y)
        opinions, known = self._opinions(X, self.forest_.unseen_, kernel), counts[y] > 1
        expected = np.array(EXPECTED_WEIGHTS)
        self.weights_ = fit_weights(opinions[:, known], self.log_priors_, y[known], expected)
        return self

    def predict_proba(self, X: Matrix) -> Floats:
        kernel = self.ridge_.predict_proba(X[:, -self.n_features :])
        opinions = self._opinions(X, self.forest_.predict_proba(X), kernel)
        return np.exp(equation_4(opinions, self.log_priors_, self.weights_))

    def _opinions(self, X: Matrix, trees: Floats, kernel: Floats) -> Floats:
        votes = np.stack([X[:, : len(self.classes_)], trees, kernel]) + SMOOTHING
        return np.asarray(np.log(votes / votes.sum(axis=2, keepdims=True)))
