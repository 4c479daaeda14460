"""Extra trees for the default learners, with little overhead on small tables."""

from typing import Any, Self

import numpy as np
from sklearn import config_context
from sklearn.tree import ExtraTreeClassifier, ExtraTreeRegressor

from celltally.learning.hierarchical.arrays import Floats, Indices, Matrix

MOST_CELLS = 12_000  # for one tree, which bounds its size
TRIED = 0.3  # of the columns, at each split


class Forest:
    """Targets are 0, 1, 2 and so on. Each tree sees the given share of the cells.

    With a share below 1, `unseen_` has each cell's vote by the trees that did not see it.
    """

    def __init__(self, count: int, share: float = 1, random_state: int = 0) -> None:
        self.count, self.share, self.random_state = count, share, random_state

    def fit(self, X: Matrix, y: Indices) -> Self:
        rng, targets = np.random.RandomState(self.random_state), np.eye(y.max() + 1)[y]
        size = min(int(np.ceil(self.share * len(X))), MOST_CELLS)
        self.trees_: list[tuple[Any, Matrix]] = []  # each with its leaves' class shares
        votes = np.tile(1e-6 * targets.mean(axis=0), (len(X), 1))
        for _ in range(self.count):
            rows, others = np.split(rng.permutation(len(X)), [size])
            tree, leaves = _grow(X[rows], targets[rows], rng)
            self.trees_.append((tree, leaves))
            if self.share < 1:
                votes[others] += leaves[tree.apply(X[others])]
        self.unseen_ = votes / votes.sum(axis=1, keepdims=True)
        return self

    def predict_proba(self, X: Matrix) -> Floats:
        X = np.ascontiguousarray(X)
        votes = sum(leaves.take(tree.apply(X), axis=0) for tree, leaves in self.trees_)
        return np.asarray(np.float64(votes) / self.count)

    @property
    def feature_importances_(self) -> Floats:
        return np.asarray(np.mean([t.compute_feature_importances() for t, _ in self.trees_], 0))


def importances(X: Matrix, y: Indices, seed: int, trees: int = 2) -> Floats:
    """A quick look at which columns matter."""
    rows = np.random.default_rng(seed).permutation(len(X))[:2_000]
    return Forest(trees, 1, seed).fit(X[rows], y[rows]).feature_importances_


def _grow(X: Matrix, targets: Floats, rng: np.random.RandomState) -> tuple[Any, Matrix]:
    # Squared error on one-hot targets is Gini impurity. That tree starts sooner but grows slower.
    small = len(X) < 1_000
    learner = (ExtraTreeRegressor if small else ExtraTreeClassifier)(
        max_features=TRIED, random_state=rng
    )
    with config_context(skip_parameter_validation=True):
        learner.fit(np.asfortranarray(X), targets if small else targets.argmax(axis=1), None, False)
    tree = learner.tree_
    leaves = np.zeros((tree.node_count, targets.shape[1]), np.float32)
    leaves[:, slice(None) if small else learner.classes_] = tree.value.reshape(len(leaves), -1)
    return tree, leaves
