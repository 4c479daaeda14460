"""The super-classifiers, and the further levels over them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from celltally.learning.hierarchical.arrays import Floats, Indices, Matrix
from celltally.learning.hierarchical.folds import unseen_probabilities
from celltally.learning.hierarchical.member import Member, Trainer


def super_inputs(vote: Floats, outputs: Sequence[Floats], features: Matrix) -> Matrix:
    """The paper's new data set: the features with the classifications from the level below."""
    flat = [each.reshape(len(features), -1) for each in outputs]
    return np.hstack([vote, *flat, features], dtype=np.float32)


@dataclass(frozen=True, eq=False)
class Level:
    """Super-classifiers side by side, each with inputs of its own, and the level over them."""

    members: list[Member]
    above: Self | None

    @classmethod
    def fit(
        cls,
        levels: Sequence[Sequence[Trainer]],
        inputs: Sequence[Matrix],
        features: Matrix,
        targets: Indices,
    ) -> Self:
        """`levels` has this level's trainers and then those above. The last has only one."""
        trainers, *higher = levels
        jobs = list(zip(trainers, inputs, strict=True))
        members = trainers[0].map(lambda job: job[0].fit(job[1], targets), jobs)
        if not higher:
            return cls(members, None)
        unseen = [unseen_probabilities(each.fit, X, targets, each.seed) for each, X in jobs]
        passed = [_passed_up(unseen, features)] * len(higher[0])
        return cls(members, cls.fit(higher, passed, features, targets))

    def __call__(self, inputs: Sequence[Matrix], features: Matrix) -> Floats:
        outputs = [member(X) for member, X in zip(self.members, inputs, strict=True)]
        if self.above is None:
            return outputs[0]
        return self.above([_passed_up(outputs, features)] * len(self.above.members), features)


def _passed_up(outputs: Sequence[Floats], features: Matrix) -> Matrix:
    return super_inputs(np.mean(outputs, axis=0), outputs, features)
