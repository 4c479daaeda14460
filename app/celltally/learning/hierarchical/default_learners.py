"""The component and the super-classifier that are used unless others are given.

Both take standardised float32 columns, and targets 0, 1, 2 and so on, each of which occurs.
"""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from celltally.learning.bayes_combiner import equation_4
from celltally.learning.hierarchical.arrays import Floats, Indices, Matrix
from celltally.learning.hierarchical.folds import unseen_probabilities
from celltally.learning.hierarchical.forest import Forest, importances
from celltally.learning.hierarchical.oblique import Oblique, discriminant_axes
from celltally.learning.hierarchical.ridge import Ridge
from celltally.learning.view_weights import fit_weights

COMPONENT_TREES = (8, 20)  # the fewest and the most; one for 80 cells
KERNEL_SHARE = 0.15
SUPER_TREES = (25, 50)  # in each of two forests
SUPER_SHARE = 0.7
AXES_CELLS = 20  # for each feature; with fewer, axes fit noise and flatter the trees' unseen votes
SMOOTHING = 0.01  # no vote says "impossible"
EXPECTED_WEIGHTS = (0.3, 0.4, 0.4)  # of the vote, the trees and the kernel, while cells are few


class DefaultComponent(ClassifierMixin, BaseEstimator):
    """The mean of a few extra trees and a kernel ridge regression."""

    def __init__(self, random_state: int = 0) -> None:
        self.random_state = random_state

    def fit(self, X: Matrix, y: Indices) -> Self:
        self.classes_ = np.unique(y)
        axes = discriminant_axes(X, y)
        self.oblique_ = Oblique.of(importances(X, y, self.random_state), self.random_state, axes)
        self.forest_ = Forest(_trees(X, COMPONENT_TREES), 1, self.random_state).fit(
            self.oblique_(X), y
        )
        self.ridge_ = Ridge(self.random_state).fit(X, y)
        return self

    def predict_proba(self, X: Matrix) -> Floats:
        trees, kernel = self.forest_.predict_proba(self.oblique_(X)), self.ridge_.predict_proba(X)
        return (1 - KERNEL_SHARE) * trees + KERNEL_SHARE * kernel

    def predict(self, X: Matrix) -> Indices:
        return np.asarray(self.predict_proba(X).argmax(axis=1))

    @property
    def feature_importances_(self) -> Floats:
        return self.forest_.feature_importances_[: len(self.oblique_.directions)]


class DefaultSuper(ClassifierMixin, BaseEstimator):
    """A weighted product of the vote from below, extra trees, and a kernel on the features.

    The vote is the first columns, and the features are the last `n_features`. The weights are
    fitted on unseen cells, which calibrates the product.
    """

    def __init__(self, n_features: int, random_state: int = 0) -> None:
        self.n_features = n_features
        self.random_state = random_state

    def fit(self, X: Matrix, y: Indices) -> Self:
        self.classes_, counts = np.unique(y, return_counts=True)
        self.log_priors_ = np.log(counts / len(y))
        trees, kernel = self._fit_trees(X, y), self._fit_kernel(X[:, -self.n_features :], y)
        opinions, known = self._opinions(X, trees, kernel), counts[y] > 1
        expected = np.array(EXPECTED_WEIGHTS)
        self.weights_ = fit_weights(opinions[:, known], self.log_priors_, y[known], expected)
        return self

    def predict_proba(self, X: Matrix) -> Floats:
        pairs = zip(self.forests_, self._views(X), strict=True)
        trees = np.mean([forest.predict_proba(view) for forest, view in pairs], axis=0)
        opinions = self._opinions(X, trees, self.ridge_.predict_proba(X[:, -self.n_features :]))
        return np.exp(equation_4(opinions, self.log_priors_, self.weights_))

    def _fit_trees(self, X: Matrix, y: Indices) -> Floats:
        """Gives their votes for unseen cells."""
        features, seed = X[:, -self.n_features :], self.random_state
        axes = [discriminant_axes(features, y)] if len(X) >= AXES_CELLS * self.n_features else []
        self.oblique_ = Oblique.of(importances(features, y, seed), seed, *axes)
        self.forests_ = [
            Forest(_trees(X, SUPER_TREES), SUPER_SHARE, seed + place).fit(view, y)
            for place, view in enumerate(self._views(X))
        ]
        return np.asarray(np.mean([forest.unseen_ for forest in self.forests_], axis=0))

    def _fit_kernel(self, features: Matrix, y: Indices) -> Floats:
        """Gives its probabilities for unseen cells."""
        seed = self.random_state
        self.ridge_ = Ridge(seed).fit(features, y)
        return unseen_probabilities(
            lambda X, y: Ridge(seed).fit(X, y).predict_proba, features, y, seed
        )

    def _views(self, X: Matrix) -> list[Matrix]:
        """Trees that see the outputs from below repeat their mistakes, so only half of them do."""
        features = self.oblique_(X[:, -self.n_features :])
        return [np.hstack([X[:, : -self.n_features], features]), features]

    def _opinions(self, X: Matrix, trees: Floats, kernel: Floats) -> Floats:
        votes = np.stack([X[:, : len(self.classes_)], trees, kernel]) + SMOOTHING
        return np.asarray(np.log(votes / votes.sum(axis=2, keepdims=True)))


def _trees(X: Matrix, bounds: tuple[int, int]) -> int:
    return int(np.clip(len(X) // 80, *bounds))
