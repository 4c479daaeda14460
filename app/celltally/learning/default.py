"""The default learner: the paper's combination, weighted, with confidence that is earned."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from celltally.learning import members
from celltally.learning.bayes_combiner import BayesCombiner
from celltally.learning.confidence import Calibration, with_confidence
from celltally.learning.geometry import Axes, Scale
from celltally.learning.learners import PRETRAINED, Judgement, TrainingSet, score_views
from celltally.learning.novelty import Familiarity

Matrix = NDArray[np.float32]
Floats = NDArray[np.float64]
FEW_LABELS = 700  # up to here every label counts, so a fold holds out only a fifth
PRETRAINED_AXES = 96
TREES_WITH_ACCEPTED = 24
MOST_ACCEPTED = 400  # auto-accepted cells that join the training set; never more than the labels


class DefaultLearner:
    def __init__(self, training: TrainingSet) -> None:
        plain = [name for name in training.names if not name.startswith(PRETRAINED)]
        self._count, self._described = training.measured, slice(len(plain), None)
        self._discount = training.discount
        self._fit_scales(training)
        features = self._prepare(training.features)
        names, self.combiner = self._unfitted(len(features), training.seed)
        self.combiner.fit(features, training.stages, training.images)
        self.classes_, opinions = self.combiner.classes_, self.combiner.held_out_
        truth = np.searchsorted(self.classes_, training.stages)
        self._familiarity = Familiarity(training.features, plain, training.seed)
        picked = np.broadcast_to(training.picked, truth.shape)
        self._calibrations = self._calibrate(names, opinions, truth, picked)
        self.held_out = self._earned(opinions, picked)
        self.views = score_views(names, self.combiner.weights_, opinions, truth)
        self._learn_from_accepted(features, training)

    def predict_proba(self, X: Matrix) -> Floats:
        return self.judge(X).probabilities

    def judge(self, X: Matrix) -> Judgement:
        earned, trust = (
            self._earned(self.combiner.opinions(self._prepare(X))),
            self._familiarity.trust(X),
        )
        return Judgement(with_confidence(earned, earned.max(axis=1) * trust), earned, trust < 1)

    def space(self, X: Matrix) -> Matrix:
        """The relevant measurements, and at half their weight the pretrained view."""
        features = self._prepare(X)
        relevant = self.combiner.estimators_[2][0].transform(features[:, : self._count])
        parts = [relevant, np.nan_to_num(features[:, self._count :]) * np.float32(0.7)]
        return np.hstack([part / max(part.shape[1], 1) ** 0.5 for part in parts])

    def _fit_scales(self, training: TrainingSet) -> None:
        """The pretrained view is used once most labelled cells have it."""
        cells = np.vstack(
            [training.unlabelled, training.features[:: 1 + len(training.stages) // 500]]
        )
        self._scale = Scale.of(cells[:, : self._count])
        described = cells[:, self._described]
        usable = described.size and np.isnan(training.features[:, -1]).mean() < 0.5
        self._axes = (
            Axes.of(described[~np.isnan(described[:, 0])], PRETRAINED_AXES) if usable else None
        )

    def _prepare(self, features: Matrix) -> Matrix:
        measured = self._scale(features[:, : self._count])
        if self._axes is None:
            return measured
        return np.hstack([measured, self._axes(features[:, self._described])])

    def _unfitted(self, labels: int, seed: int) -> tuple[list[str], BayesCombiner]:
        measured, described = slice(self._count), slice(self._count, None)
        views = {
            "trees": (members.trees(seed), measured),
            "linear": (members.linear(), measured),
            "kernel": (members.kernel(seed), measured),
        }
        if self._axes:
            views["pretrained linear"] = (members.plain_linear(0.1), described)
            views["pretrained kernel"] = (members.KernelRidge(seed), described)
        learners, columns = zip(*views.values(), strict=True)
        folds = 5 if labels <= FEW_LABELS else 3
        return list(views), BayesCombiner(learners, columns, "weighted", folds, seed)

    def _calibrate(
        self, names: Sequence[str], opinions: Floats, truth: NDArray[np.intp], picked: Any
    ) -> list[Calibration]:
        """For cells that lack the pretrained view, and for those that have it."""
        pretrained = np.char.startswith(names, "pretrained")[:, None, None]
        patterns = (np.where(pretrained, np.nan, opinions), opinions)
        return [Calibration.of(np.exp(self.combiner.combine(o)), truth, picked) for o in patterns]

    def _earned(self, opinions: Floats, picked: Any = False) -> Floats:
        probabilities = np.exp(self.combiner.combine(opinions))
        lacking, complete = (each.confidence(probabilities, picked) for each in self._calibrations)
        confidence = np.where(np.isnan(opinions[-1, :, 0]), lacking, complete)
        return with_confidence(probabilities, confidence * self._discount)

    def _learn_from_accepted(self, features: Matrix, training: TrainingSet) -> None:
        """Only some more trees do, after the weights and the confidence are fixed.

        The other views gain nothing from it, and become surer than their held-out record allows.
        """
        if len(training.unlabelled) == 0:
            return
        probabilities = self.predict_proba(training.unlabelled)
        sure = np.flatnonzero(probabilities.max(axis=1) > training.accept)
        if len(sure := sure[: min(len(features), MOST_ACCEPTED)]):
            rows = np.vstack([features, self._prepare(training.unlabelled[sure])])
            stages = np.append(training.stages, self.classes_[probabilities[sure].argmax(axis=1)])
            relevance, trees = self.combiner.estimators_[0]
            trees.grow(relevance.transform(rows), stages, TREES_WITH_ACCEPTED)
