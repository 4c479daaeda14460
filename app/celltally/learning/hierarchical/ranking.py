"""Clusters ranked for each cell by the distance to their centroids."""

import numpy as np
from scipy.spatial.distance import cdist

from celltally.learning.hierarchical.arrays import Floats, Indices


def rank_clusters(points: Floats, centroids: Floats) -> Indices:
    """(cells, clusters): each cell's clusters, nearest first."""
    return np.argsort(cdist(points, centroids, "sqeuclidean"), axis=1, kind="stable")


def ranked_vote(outputs: Floats) -> Floats:
    """The mean of (cells, ranks, classes) over the ranks, each worth half of the one before."""
    return np.asarray(np.average(outputs, axis=1, weights=0.5 ** np.arange(outputs.shape[1])))
