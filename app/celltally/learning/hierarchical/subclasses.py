"""Sub-class relabelling: the components learn finer classes than the ones that are asked for."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from celltally.learning.hierarchical.arrays import Floats, Indices
from celltally.learning.hierarchical.clustering import Cluster
from celltally.learning.hierarchical.ranking import rank_clusters

FEWEST_CELLS = 100  # of a class, for each sub-class that is looked for in it


@dataclass(frozen=True, eq=False)
class Subclasses:
    labels: Indices  # each training cell's sub-class
    parents: Indices  # each sub-class's class

    @classmethod
    def given(cls, classes: Indices, names: NDArray[Any]) -> Self:
        """A name that is used in two classes, or that is missing, makes a sub-class in each."""
        codes = np.unique(names.astype(str), return_inverse=True)[1]
        pairs, labels = np.unique(classes * len(codes) + codes, return_inverse=True)
        return cls(labels, pairs // len(codes))

    @classmethod
    def found(
        cls,
        classes: Indices,
        points: Floats,
        most: int,
        cluster: Callable[[Floats, int], list[Cluster]],
    ) -> Self:
        """Each class is clustered alone, and a cell takes the cluster that it ranks highest."""
        names = np.zeros(len(classes), np.intp)
        for parent in np.unique(classes):
            own = points[classes == parent]
            count = min(most, len(own) // FEWEST_CELLS)
            if count > 1:
                centroids = np.array([each.mean for each in cluster(own, count)])
                names[classes == parent] = rank_clusters(own, centroids)[:, 0]
        return cls.given(classes, names)

    def roll_up(self, probabilities: Floats) -> Floats:
        """From sub-classes to classes, along the last axis."""
        return np.asarray(probabilities @ np.eye(self.parents.max() + 1)[self.parents])
