"""A learner for stages within stages.

The learner itself sees the finest labels. Its probabilities are summed up the tree, and each level
earns a confidence of its own, so a cell can be sure to be abnormal while its grade is in doubt.
Where coarse labels exist, one more model learns that level from all labels, and has a say in it.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from celltally.learning.confidence import Calibration, doubtful_share, with_confidence
from celltally.learning.learners import Classifier, Judgement, TrainingSet, fit_learner
from celltally.learning.stage_tree import LEVELS

Matrix = NDArray[np.float32]
Floats = NDArray[np.float64]
TINY = 1e-12


class Verdict(NamedTuple):
    judgement: Judgement
    above: Floats  # (cells, LEVELS - 1): confidence in the predicted stage's line, from the top
    positive: Floats  # the score of the positive stage


class LevelledClassifier:
    """A `Classifier` whose held-out rows include the coarse labels."""

    def __init__(self, learner: str, training: TrainingSet) -> None:
        tree, fine = training.tree, training.fine
        self._inner = fit_learner(learner, training.select(fine))
        self.classes_, self.views = self._inner.classes_, self._inner.views
        self.discount = self._inner.discount
        self._positive = tree.within(self.classes_, training.positive)
        self._levels = [_Level(learner, training, self.classes_, d) for d in range(LEVELS - 1)]
        earned, scores = _held_out(self._inner, training, fine)
        self.held_out_scores = scores
        for level in reversed(self._levels):
            self.held_out_scores = level.advise(self.held_out_scores, level.held_out)
        for level in self._levels:
            level.calibrate(self.held_out_scores, training)
        self.held_out = self._advised(earned, scores, self.held_out_scores)

    def predict_proba(self, X: Matrix) -> Floats:
        return self.judge(X).probabilities

    def judge(self, X: Matrix) -> Judgement:
        return self.verdict(X).judgement

    def space(self, X: Matrix) -> Matrix:
        return self._inner.space(X)

    def verdict(self, X: Matrix) -> Verdict:
        own = self._inner.judge(X)
        advice = [level.model.judge(X) if level.model else own for level in self._levels]
        scores = own.scores
        for level, given in zip(self._levels[::-1], advice[::-1], strict=True):
            scores = level.advise(scores, given.scores)
        earned = (
            self._advised(p, own.scores, scores) for p in (own.probabilities, own.if_familiar)
        )
        judged = Judgement(next(earned), next(earned), scores, own.trust)
        best = judged.probabilities.argmax(axis=1)
        sure = [
            level.confidence(scores, given.trust)[np.arange(len(X)), level.group_of[best]]
            for level, given in zip(self._levels, advice, strict=True)
        ]
        # A stage is at least as sure as any under it.
        rising = np.maximum.accumulate([judged.probabilities.max(axis=1), *sure[::-1]])
        return Verdict(judged, rising[:0:-1].T, scores @ self._positive)

    def _advised(self, earned: Floats, before: Floats, after: Floats) -> Floats:
        """Coarse labels can change the stage or lower its confidence. Only fine ones raise it."""
        if not any(level.model for level in self._levels):
            return earned
        best = np.arange(len(after)), after.argmax(axis=1)
        return with_confidence(after, earned[best] * np.minimum(after / (before + TINY), 1)[best])


class _Level:
    """The stages down to one depth, as groups of the learner's."""

    def __init__(
        self, learner: str, training: TrainingSet, classes: NDArray[Any], depth: int
    ) -> None:
        groups, self.group_of = np.unique(training.tree.cut(classes, depth), return_inverse=True)
        self._sums = np.eye(len(groups))[self.group_of]
        stages = training.tree.cut(training.stages, depth)
        self._rows = np.isin(stages, groups)  # the labels that say which group it is
        self._truth = np.searchsorted(groups, stages[self._rows])
        self._needed = 1 < len(groups) < len(classes)
        self._say = np.mean(~training.fine[self._rows])
        self.model: Classifier | None = None
        self.held_out = np.empty(0)
        if self._needed and self._say:
            self.model = fit_learner(learner, replace(training, stages=stages).select(self._rows))
            self.held_out = _held_out(self.model, training, self._rows)[1]

    def advise(self, scores: Floats, own: Floats) -> Floats:
        """Moves probability between the groups, the more so the more labels are coarse."""
        if self.model is None:
            return scores
        factors = ((own + TINY) / (scores @ self._sums + TINY)) ** self._say
        moved = (scores + TINY) * factors[:, self.group_of]
        return np.asarray(moved / moved.sum(axis=1, keepdims=True))

    def calibrate(self, held_out: Floats, training: TrainingSet) -> None:
        picked = np.broadcast_to(training.picked, self._rows.shape)[self._rows]
        self._doubtful = doubtful_share(picked, training.population)
        self._discount = training.discount
        if self._needed:
            summed = held_out[self._rows] @ self._sums
            self._calibration = Calibration.of(summed, self._truth, picked)

    def confidence(self, scores: Floats, trust: Floats) -> Floats:
        """In each group. It is 0 where the level tells nothing that the one below does not."""
        if not self._needed:
            return np.zeros((len(scores), self._sums.shape[1]))
        summed = scores @ self._sums
        earned = self._calibration.confidence(summed, self._doubtful) * self._discount * trust
        # A stage with nothing under it has one confidence, which decides its source.
        return with_confidence(summed, earned) * (self._sums.sum(axis=0) > 1)  # type: ignore[no-any-return]


def _held_out(
    model: Classifier, training: TrainingSet, learned: NDArray[np.bool_]
) -> tuple[Floats, Floats]:
    """Probabilities and scores for every label. The model never saw those outside `learned`."""
    earned, scores = np.empty((2, len(learned), len(model.classes_)))
    earned[learned], scores[learned] = model.held_out, model.held_out_scores
    if not learned.all():
        judged = model.judge(training.features[~learned])
        earned[~learned], scores[~learned] = judged.if_familiar, judged.scores
    return earned, scores
