import numpy as np
import pytest
from sklearn.tree import ExtraTreeRegressor

from celltally.learning.woods import WORTH_COMPILING, Wood


@pytest.mark.parametrize("rows", [0, 1, 333, WORTH_COMPILING + 7])
def test_the_votes_are_exactly_those_of_the_trees(rows, monkeypatch):
    monkeypatch.setattr("celltally.learning.woods.CALLS_WITHOUT", 0)
    rng = np.random.default_rng(0)
    known, X = np.split(rng.standard_normal((200 + rows, 6), np.float32), [200])
    targets = np.eye(3)[rng.integers(3, size=200)]
    trees = [
        ExtraTreeRegressor(random_state=seed, min_samples_leaf=least).fit(known, targets).tree_
        for seed, least in enumerate([1, 200, 3, 1])  # the second is a single leaf
    ]
    trees[0].threshold[0] = X[:1, trees[0].feature[0]].sum()  # a value on the cut goes left
    expected = sum(t.value[:, :, 0].astype(np.float32)[t.apply(X)] for t in trees)
    np.testing.assert_array_equal(Wood.of(trees).votes(np.asfortranarray(X)), expected, strict=True)
