"""Any scikit-learn classifier, made to give a probability for every target."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Self, TypeVar

import numpy as np
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.utils.parallel import Parallel, delayed

from celltally.learning.hierarchical.arrays import Floats, Indices, Matrix

Job = TypeVar("Job")
Result = TypeVar("Result")
FEWEST_CELLS = 6  # with fewer, many learners refuse, and none learns much


@dataclass(frozen=True, eq=False)
class Member:
    """A fitted learner, which may have seen only some of the `count` targets."""

    estimator: Any
    seen: Indices
    count: int

    def __call__(self, X: Matrix) -> Floats:
        outputs = np.zeros((len(X), self.count))
        if not len(X) or not len(self.seen):
            return outputs + 1 / self.count
        if hasattr(self.estimator, "predict_proba"):
            outputs[:, self.seen] = np.nan_to_num(self.estimator.predict_proba(X))
        else:
            outputs[np.arange(len(X)), self.seen[np.ravel(self.estimator.predict(X))]] = 1
        return outputs


@dataclass(frozen=True, eq=False)
class Trainer:
    """Fits copies of one learner. A copy's seed depends on its place, and not on its turn."""

    learner: Any
    count: int
    seed: int
    n_jobs: int | None = None

    def fit(self, X: Matrix, targets: Indices, place: int = 0) -> Member:
        seen, codes = np.unique(targets, return_inverse=True)
        if not len(seen):
            return Member(None, seen, self.count)
        learnable = len(seen) > 1 and len(X) >= FEWEST_CELLS
        learner = self._seeded(place) if learnable else DummyClassifier()
        try:
            return Member(learner.fit(X, codes), seen, self.count)
        except TypeError:  # scikit-learn's error for a bad parameter is a ValueError too
            raise
        except ValueError:
            # A cluster has stray cells of other targets, too few for a learner that makes folds.
            common = np.bincount(codes)[codes] >= FEWEST_CELLS
            if common.all():
                raise
            return self.fit(X[common], targets[common], place)

    def map(self, work: Callable[[Job], Result], jobs: Iterable[Job]) -> list[Result]:
        # Threads share the table, and trees and BLAS release the interpreter's lock.
        return list(Parallel(self.n_jobs, prefer="threads")(delayed(work)(job) for job in jobs))

    def using(self, learner: Any, count: int) -> Self:
        return type(self)(learner, count, self.seed + 1_000, self.n_jobs)

    def _seeded(self, place: int) -> Any:
        learner = clone(self.learner)
        names = [name for name in learner.get_params() if name.split("__")[-1] == "random_state"]
        return learner.set_params(**dict.fromkeys(names, self.seed + place))
