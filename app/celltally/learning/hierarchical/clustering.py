"""Shapiro and Haralick's graph-theoretic clustering, whose clusters may overlap.

Points closer than a threshold are joined. The graph's dense regions are found, and then merged.
A set of regions is a sparse matrix with a row for each region and a column for each point.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from celltally.learning.hierarchical.arrays import Floats, Indices

Masks = NDArray[np.bool_]
LANDMARKS = 1_000  # the most points in the graph; the others follow their nearest
REGIONS = 25  # the default threshold gives a point in a dense part one in so many as neighbours
ENOUGH_OVERLAP = 0.3  # of the smaller one's points
APART = 0.2  # added to every overlap, so that any number of clusters can be reached


@dataclass(frozen=True, eq=False)
class Cluster:
    members: Indices  # row numbers, ascending
    mean: Floats
    variance: Floats

    @classmethod
    def of(cls, points: NDArray[Any], members: Indices) -> Self:
        own = points[members]
        return cls(members, own.mean(axis=0, dtype=float), own.var(axis=0, dtype=float))


def soft_clusters(
    points: ArrayLike,
    n_clusters: int | None = None,
    *,
    threshold: float | None = None,
    compactness: float = 0.5,
    association: float = 0.3,
    min_size: int = 3,
    seed: int = 0,
) -> list[Cluster]:
    """The clusters of (n, d) points, largest first. Each point is in at least one.

    A region loses each point that touches less than the share `association` of it, and is kept if
    it has `min_size` points that on average touch the share `compactness`. Regions are merged
    until `n_clusters` are left (there are fewer if the graph has fewer dense regions), or by
    default until no two overlap enough or have their means within `threshold`.
    """
    every = np.asarray(points, float)
    landmarks = every[np.random.default_rng(seed).permutation(len(every))[:LANDMARKS]]
    tree = KDTree(landmarks)
    threshold = _threshold(tree, n_clusters) if threshold is None else threshold
    regions = dense_regions(neighbour_graph(tree, threshold), compactness, association, min_size)
    if not regions.shape[0]:
        return [Cluster.of(every, np.arange(len(every)))]
    covering = _spread(_distinct(regions), landmarks, landmarks)
    merged = _merge(covering, landmarks, n_clusters, threshold)
    clusters = [Cluster.of(every, np.flatnonzero(m)) for m in _spread(merged, landmarks, every)]
    return sorted(clusters, key=lambda cluster: -len(cluster.members))


def neighbour_graph(tree: KDTree, threshold: float) -> csr_array:
    """Row x is N(x): x and the points within the threshold of it."""
    pairs, own = tree.query_pairs(threshold, output_type="ndarray"), np.arange(tree.n)
    ends = np.r_[pairs[:, 0], pairs[:, 1], own], np.r_[pairs[:, 1], pairs[:, 0], own]
    return csr_array((np.ones(len(ends[0]), np.int32), ends), shape=(tree.n, tree.n))


def candidate_regions(graph: csr_array) -> csr_array:
    """Around each x, the points that share K neighbours with it, for the largest K that has K."""
    shared = graph @ graph
    for start, stop in zip(shared.indptr[:-1], shared.indptr[1:], strict=True):
        counts = shared.data[start:stop]
        largest = np.count_nonzero(np.sort(counts)[::-1] > np.arange(len(counts)))
        counts[:] = counts >= largest
    shared.eliminate_zeros()
    return shared


def associations(regions: csr_array, graph: csr_array) -> csr_array:
    """For each member of each region, the share of the region that it touches."""
    sizes = np.maximum(regions.sum(axis=1), 1)
    return csr_array((regions @ graph).multiply(regions) / sizes[:, None])


def dense_regions(
    graph: csr_array, compactness: float, association: float, min_size: int
) -> csr_array:
    strong = associations(candidate_regions(graph), graph)
    strong.data = (strong.data >= association).astype(np.int32)
    strong.eliminate_zeros()
    sizes = strong.sum(axis=1)
    compact = associations(strong, graph).sum(axis=1) >= compactness * sizes
    return strong[np.flatnonzero(compact & (sizes >= max(min_size, 1)))]


def _threshold(tree: KDTree, n_clusters: int | None) -> float:
    """Many clusters need many regions, and so a smaller threshold."""
    neighbours = max(tree.n // max(REGIONS, 3 * (n_clusters or 0)), 5)
    return float(np.quantile(tree.query(tree.data, [min(neighbours, tree.n)])[0], 0.25))


def _distinct(regions: csr_array) -> Masks:
    """Neighbours have nearly the same region: keep, largest first, those that add to the rest."""
    covered, kept = np.zeros(regions.shape[1], bool), []
    for row in np.argsort(-np.diff(regions.indptr), kind="stable"):
        members = regions.indices[regions.indptr[row] : regions.indptr[row + 1]]
        if covered[members].mean() < 0.8:
            covered[members] = True
            kept.append(row)
    return np.asarray(regions[kept].toarray(), bool)


def _spread(masks: Masks, clustered: Floats, points: Floats) -> Masks:
    """Each of the points joins the clusters of the nearest point that is in any."""
    inside = np.flatnonzero(masks.any(axis=0))
    return masks[:, inside[KDTree(clustered[inside]).query(points)[1]]]


def _merge(masks: Masks, points: Floats, n_clusters: int | None, threshold: float) -> Masks:
    members, left = masks.astype(float), np.arange(len(masks))
    common, sums = members @ members.T, members @ points
    while len(left) > (n_clusters or 1):
        overlap, distances, weight = _compare(common[left][:, left], sums[left])
        # The variance that a merger adds counts too, or the densest cluster would swallow the rest.
        costs = weight * distances**2 / (overlap + APART)
        if not n_clusters:
            costs[(overlap < ENOUGH_OVERLAP) & (distances > threshold)] = np.inf
        np.fill_diagonal(costs, np.inf)
        if np.isinf(costs).all():
            break
        kept, gone = left[list(divmod(costs.argmin(), len(left)))]
        members[kept], left = np.maximum(members[kept], members[gone]), left[left != gone]
        common[kept] = common[:, kept] = members @ members[kept]
        sums[kept] = members[kept] @ points
    return np.asarray(members[left], bool)


def _compare(common: Floats, sums: Floats) -> tuple[Floats, Floats, Floats]:
    """For each pair of clusters: their overlap, the distance of their means, and Ward's weight."""
    sizes = common.diagonal()
    means, overlap = sums / sizes[:, None], common / np.minimum.outer(sizes, sizes)
    return overlap, cdist(means, means), 1 / np.add.outer(1 / sizes, 1 / sizes)
