"""The default learner's base classifiers. They take standardised float32 columns.

Each errs in its own way, which is what makes them worth combining.
"""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import solve
from scipy.special import softmax
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.pipeline import make_pipeline
from sklearn.tree import ExtraTreeRegressor

from celltally.learning.geometry import squared_distances
from celltally.learning.woods import Wood

Matrix = NDArray[np.float32]


class Relevance(TransformerMixin, BaseEstimator):
    """Keeps the columns that tell the classes apart, each scaled by how much it does.

    Often a handful of features decide, such as total DNA, and hundreds only add noise.
    """

    CANDIDATES = 400
    PENALTY = 150.0

    def __init__(self, keep: int) -> None:
        self.keep = keep

    def fit(self, X: Matrix, y: NDArray[Any]) -> Self:
        targets = _centred_one_hot(y)
        alone = np.sqrt(_between_over_within(X, y))
        columns = np.argsort(-alone, kind="stable")[: self.CANDIDATES]
        scaled = _unit_spread((X[:, columns] - X[:, columns].mean(axis=0)) * alone[columns])
        # A ridge regression then shows which of them still help beside the others.
        gram = scaled.T @ scaled + self.PENALTY * np.eye(len(columns), dtype=np.float32)
        together = np.linalg.norm(solve(gram, scaled.T @ targets, assume_a="pos"), axis=1)
        weights = alone[columns] * np.sqrt(together)
        kept = np.argsort(-weights, kind="stable")[: self.keep]
        self.columns_, self.weights_ = columns[kept], _unit_spread(weights[None, kept])[0]
        return self

    def transform(self, X: Matrix) -> Matrix:
        return np.asarray(X.take(self.columns_, axis=1) * self.weights_)


class KernelRidge(ClassifierMixin, BaseEstimator):
    """Gaussian kernel ridge regression on at most BASIS cells, so scoring time has a bound."""

    BASIS = 500
    PENALTY = 0.04
    WIDTH = 2.5  # times the median squared distance
    SHARPNESS = 6.0  # turns scores of about 0 to 1 into log odds

    def __init__(self, random_state: int) -> None:
        self.random_state = random_state

    def fit(self, X: Matrix, y: NDArray[Any]) -> Self:
        self.classes_, counts = np.unique(y, return_counts=True)
        self.shares_ = counts / counts.sum()
        self.basis_ = X[np.random.default_rng(self.random_state).permutation(len(X))[: self.BASIS]]
        self.width_ = (
            self.WIDTH * float(np.median(squared_distances(self.basis_, self.basis_))) + 1e-6
        )
        inner, targets = self._kernel(self.basis_).astype(np.float64), _centred_one_hot(y)
        if len(X) <= self.BASIS:
            order = np.random.default_rng(self.random_state).permutation(len(X))
            system, right = inner + self.PENALTY * np.eye(len(X)), targets[order].astype(float)
        else:
            outer = self._kernel(X).astype(np.float64)
            system = outer.T @ outer + self.PENALTY * (inner + 1e-3 * np.eye(self.BASIS))
            right = outer.T @ targets
        self.coefficients_ = solve(system, right, assume_a="pos").astype(np.float32)
        return self

    def predict_proba(self, X: Matrix) -> NDArray[np.float64]:
        scores = self._kernel(X) @ self.coefficients_ + self.shares_
        return np.asarray(softmax(self.SHARPNESS * scores, axis=1))

    def _kernel(self, X: Matrix) -> Matrix:
        distances = squared_distances(X, self.basis_)
        distances *= -1 / self.width_
        return np.asarray(np.exp(distances, out=distances))


class Trees(ClassifierMixin, BaseEstimator):
    """Extra trees that never say "impossible", and whose size has a bound.

    `ExtraTreesClassifier` spends longer on checks and copies than on trees as small as these.
    """

    COUNT = 64
    MOST_CELLS = 2_500  # for one tree
    SMOOTHING = 0.02

    def __init__(self, random_state: int) -> None:
        self.random_state = random_state

    def fit(self, X: Matrix, y: NDArray[Any]) -> Self:
        self.classes_ = np.unique(y)
        rng, trees = np.random.RandomState([self.random_state, 0]), []
        # On one-hot targets, squared error is Gini impurity, and a regression tree is quicker.
        targets = (y[:, None] == self.classes_).astype(np.float64)
        with config_context(skip_parameter_validation=True):
            for _ in range(self.COUNT):
                rows = rng.permutation(len(X))[: self.MOST_CELLS]
                tree = ExtraTreeRegressor(max_features=0.15, random_state=rng)
                tree.fit(np.asfortranarray(X[rows]), targets[rows], check_input=False)
                trees.append(tree.tree_)
        self.wood_ = Wood.of(trees)
        return self

    def predict_proba(self, X: Matrix) -> NDArray[np.float64]:
        votes = self.wood_.votes(X) + self.SMOOTHING * self.COUNT
        return np.asarray(votes / votes.sum(axis=1, keepdims=True))


def trees(seed: int) -> Any:
    return make_pipeline(Relevance(keep=140), Trees(seed))


def kernel(seed: int) -> Any:
    return make_pipeline(Relevance(keep=100), KernelRidge(seed))


def _centred_one_hot(y: NDArray[Any]) -> Matrix:
    targets = (y[:, None] == np.unique(y)).astype(np.float32)
    return np.asarray(targets - targets.mean(axis=0))


def _between_over_within(X: Matrix, y: NDArray[Any]) -> Matrix:
    """Each column's variance between the classes, over its variance within them."""
    members = (y[:, None] == np.unique(y)).astype(np.float32)
    counts = members.sum(axis=0)
    between = counts @ (members.T @ X / counts[:, None] - X.mean(axis=0)) ** 2 / len(X)
    explained = np.minimum(between / (X.var(axis=0) + 1e-6), 1)
    return np.asarray(explained / (1.02 - explained) + 1e-6)


def _unit_spread(values: Matrix) -> Matrix:
    return np.asarray(values / (np.sqrt(np.mean(values**2)) + 1e-12), np.float32)
