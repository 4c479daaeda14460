import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import KDTree
from sklearn.datasets import make_blobs

from celltally.learning.hierarchical import clustering
from celltally.learning.hierarchical.clustering import soft_clusters

# Two groups of three that touch only through the point between them.
BOW_TIE = np.array([[0], [0.1], [0.2], [1], [1.8], [1.9], [2]])
GRAPH = clustering.neighbour_graph(KDTree(BOW_TIE), 1.01)


def members(clusters):
    return sorted(cluster.members.tolist() for cluster in clusters)


def test_a_candidate_region_shares_the_most_neighbours_that_leave_enough_points():
    regions = clustering.candidate_regions(GRAPH).toarray()
    assert np.flatnonzero(regions[0]).tolist() == [0, 1, 2, 3]
    assert np.flatnonzero(regions[6]).tolist() == [3, 4, 5, 6]


def test_association_is_the_share_of_the_region_that_a_point_touches():
    found = clustering.associations(clustering.candidate_regions(GRAPH), GRAPH).toarray()
    assert found[3] == pytest.approx(np.array([4, 4, 4, 7, 4, 4, 4]) / 7)


def test_a_point_on_the_border_is_in_both_clusters():
    found = soft_clusters(BOW_TIE, threshold=1.01, compactness=0.9)
    assert members(found) == [[0, 1, 2, 3], [3, 4, 5, 6]]


@pytest.mark.parametrize(
    "change", [{"compactness": 0.5}, {"min_size": 5}, {"threshold": 3}, {"n_clusters": 1}]
)
def test_each_parameter_can_make_the_two_into_one(change):
    found = soft_clusters(BOW_TIE, **({"threshold": 1.01, "compactness": 0.9} | change))
    assert members(found) == [list(range(7))]


def test_weakly_associated_points_leave_a_region():
    sizes = [clustering.dense_regions(GRAPH, 0, least, 1)[[3]].sum() for least in (0.5, 0.6)]
    assert sizes == [7, 1]


@pytest.mark.parametrize("count", [None, 3])
@pytest.mark.parametrize("scale", [1, 5])
def test_finds_separate_groups_of_unequal_sizes(count, scale):
    sizes = np.array([300, 200, 100]) * scale
    points, group = make_blobs(sizes, centers=10 * np.eye(3, 24), random_state=0)
    expected = sorted(np.flatnonzero(group == each).tolist() for each in range(3))
    assert members(soft_clusters(points, count)) == expected


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.integers(1, 150), st.integers(1, 5), st.none() | st.integers(1, 8), st.integers(0, 3))
def test_every_point_is_in_a_cluster_that_keeps_its_mean_and_variance(n, d, count, digits):
    points = np.random.default_rng(n).normal(size=(n, d)).round(digits)
    found = soft_clusters(points, count)
    assert set().union(*members(found)) == set(range(n))
    assert len(found) <= (count or n)
    for cluster in found:
        assert cluster.mean == pytest.approx(points[cluster.members].mean(axis=0))
        assert cluster.variance == pytest.approx(points[cluster.members].var(axis=0))


def test_memory_does_not_grow_with_the_square_of_the_points():
    points = np.random.default_rng(0).normal(size=(30_000, 3))
    tracemalloc.start()
    soft_clusters(points, 10)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30e6


def test_can_be_imported_without_scikit_learn():
    code = f"import sys, {clustering.__name__}; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
