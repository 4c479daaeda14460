"""Fitted trees as plain arrays, and their votes.

scikit-learn sends one row at a time down a tree, and the processor guesses half of its turns
wrong. Rows that go down together need no guesses, and take half the time.
"""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import count
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from celltally.compiling import compiled

Matrix = NDArray[np.float32]
Nodes = NDArray[np.uint32]
# Loading Numba takes half a second, and the first compiling two. So a process turns to it only
# for so many rows, and after a few such calls.
WORTH_COMPILING, CALLS_WITHOUT = 2_000, 4
TOGETHER, IN_CACHE = 20, 1_000  # rows
_large_calls = count()


class Wood(NamedTuple):
    """Its nodes are numbered through all the trees."""

    roots: Nodes
    feature: Nodes
    cut: NDArray[np.float64]
    children: Nodes  # of node n: at 2n, and at 2n + 1 for a value above the cut. A leaf is its own
    shares: Matrix  # of each class

    @classmethod
    def of(cls, trees: Sequence[Any]) -> Self:
        """From scikit-learn's `Tree`s, fitted to one-hot targets."""
        sizes = [tree.node_count for tree in trees]
        roots = np.cumsum([0, *sizes[:-1]], dtype=np.uint32)
        feature, cut, left, right, value = (
            np.concatenate([getattr(tree, name) for tree in trees])
            for name in ("feature", "threshold", "children_left", "children_right", "value")
        )
        onward = np.stack([left, right]) + np.repeat(roots, sizes)
        children = np.where(left < 0, np.arange(len(left)), onward)
        feature, children = np.maximum(feature, 0).astype(np.uint32), children.astype(np.uint32)
        return cls(roots, feature, cut, children.T.ravel(), value[:, :, 0].astype(np.float32))

    def votes(self, X: Matrix) -> Matrix:
        """For rows with no NaN, their leaves' shares, summed. Both ways give the same bits."""
        votes = np.zeros((len(X), self.shares.shape[1]), np.float32)
        if len(X) < WORTH_COMPILING or next(_large_calls) < CALLS_WITHOUT:
            for leaves in self._leaves(X):
                votes += self.shares.take(leaves, axis=0)
            return votes
        rows, nodes = np.ascontiguousarray(X), np.empty(TOGETHER, np.uint32)
        for start in range(0, len(X), IN_CACHE):
            some = slice(start, start + IN_CACHE)
            _compiled()(*self, rows[some], nodes, votes[some])
        return votes

    def _leaves(self, X: Matrix) -> Nodes:
        """Trees × rows."""
        leaves, values = np.repeat(self.roots, len(X)), X.ravel()
        moving, nodes = np.arange(len(leaves)), leaves.copy()
        starts = np.tile(np.arange(len(X)) * X.shape[1], len(self.roots))
        while len(moving):
            above = values.take(starts + self.feature.take(nodes)) > self.cut.take(nodes)
            leaves[moving] = children = self.children.take(2 * nodes + above)
            on = np.flatnonzero(children != nodes)
            moving, nodes, starts = moving.take(on), children.take(on), starts.take(on)
        return leaves.reshape(len(self.roots), len(X))


@cache
def _compiled() -> Callable[..., None]:
    return compiled()(_add_votes)


def _add_votes(
    roots: Nodes,
    feature: Nodes,
    cut: NDArray[np.float64],
    children: Nodes,
    shares: Matrix,
    X: Matrix,
    nodes: Nodes,
    votes: Matrix,
) -> None:
    for root in roots:
        for start in range(0, len(X), len(nodes)):
            rows, sums = X[start : start + len(nodes)], votes[start : start + len(nodes)]
            for row in range(len(rows)):
                nodes[row] = root
            moved = True
            while moved:
                moved = False
                for row in range(len(rows)):
                    node = nodes[row]
                    child = children[np.uint32(2 * node + (rows[row, feature[node]] > cut[node]))]
                    nodes[row] = child
                    moved |= child != node
            for row in range(len(rows)):
                for column in range(shares.shape[1]):
                    sums[row, column] += shares[nodes[row], column]
