"""The default learner: the paper's combination, weighted, with confidence that is earned."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from celltally.learning import members
from celltally.learning.bayes_combiner import BayesCombiner
from celltally.learning.confidence import Calibration, doubtful_share, with_confidence
from celltally.learning.discriminant import Discriminant
from celltally.learning.geometry import Axes, Scale
from celltally.learning.learners import PRETRAINED, Judgement, TrainingSet, score_views
from celltally.learning.novelty import Familiarity

Matrix = NDArray[np.float32]
Floats = NDArray[np.float64]
FEW_LABELS = 700  # up to here every label counts, so a fold holds out only a fifth
PRETRAINED_AXES = 96


class DefaultLearner:
    def __init__(self, training: TrainingSet) -> None:
        plain = [name for name in training.names if not name.startswith(PRETRAINED)]
        self._count, self._described = training.measured, slice(len(plain), None)
        self._discount = training.discount
        self._fit_scales(training)
        features = self._prepare(training.features)
        names, self.combiner = self._unfitted(training)
        self.combiner.fit(features, training.stages, training.images)
        self.classes_, opinions = self.combiner.classes_, self.combiner.held_out_
        truth = np.searchsorted(self.classes_, training.stages)
        self._familiarity = Familiarity(training.features, plain, training.seed)
        picked = np.broadcast_to(training.picked, truth.shape)
        self._doubtful = doubtful_share(picked, training.population)
        self._calibrations = self._calibrate(names, opinions, truth, picked)
        self.held_out = self._earned(np.exp(self.combiner.combine(opinions)), opinions, picked)
        self.views = score_views(names, self.combiner.weights_, opinions, truth)

    def predict_proba(self, X: Matrix) -> Floats:
        return self.judge(X).probabilities

    def judge(self, X: Matrix) -> Judgement:
        opinions, trust = self.combiner.opinions(self._prepare(X)), self._familiarity.trust(X)
        scores = np.exp(self.combiner.combine(opinions))
        earned = self._earned(scores, opinions, self._doubtful)
        probabilities = with_confidence(earned, earned.max(axis=1) * trust)
        return Judgement(probabilities, earned, scores, trust < 1)

    def space(self, X: Matrix) -> Matrix:
        """Cells are close if they look alike, and lie between the same stages."""
        view = max(n for n, v in enumerate(self.views) if v.name.endswith("linear"))
        features = np.nan_to_num(self._prepare(X)[:, self.combiner.views_[view]])
        return np.asarray(self.combiner.estimators_[view].space(features))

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
        """The measurements; then those again with the pretrained view, or NaN for both."""
        measured = self._scale(features[:, : self._count])
        if self._axes is None:
            return measured
        prepared = np.hstack([measured, measured, self._axes(features[:, self._described])])
        prepared[np.isnan(prepared[:, -1]), self._count :] = np.nan
        return prepared

    def _unfitted(self, training: TrainingSet) -> tuple[list[str], BayesCombiner]:
        count, seed, others = self._count, training.seed, self._prepare(training.unlabelled)
        measured, both, described = slice(count), slice(count, None), slice(2 * count, None)
        # The numbers are the weights that are expected before any label has been held out.
        views = {
            "trees": (members.trees(seed), measured, 0.7),
            "linear": (Discriminant(others[:, measured], count), measured, 0.12),
            "kernel": (members.kernel(seed), measured, 0.12),
        }
        if self._axes:
            complete = others[~np.isnan(others[:, -1]), both]
            views["pretrained linear"] = (Discriminant(complete, count), both, 0.25)
            views["pretrained kernel"] = (members.KernelRidge(seed), described, 0.08)
        learners, columns, weights = zip(*views.values(), strict=True)
        folds = 5 if len(training.stages) <= FEW_LABELS else 3
        return list(views), BayesCombiner(learners, columns, "weighted", folds, seed, weights)

    def _calibrate(
        self, names: Sequence[str], opinions: Floats, truth: NDArray[np.intp], picked: Any
    ) -> list[Calibration]:
        """For cells that lack the pretrained view, and for those that have it."""
        pretrained = np.char.startswith(names, "pretrained")[:, None, None]
        patterns = (np.where(pretrained, np.nan, opinions), opinions)
        return [Calibration.of(np.exp(self.combiner.combine(o)), truth, picked) for o in patterns]

    def _earned(self, probabilities: Floats, opinions: Floats, picked: Any) -> Floats:
        lacking, complete = (each.confidence(probabilities, picked) for each in self._calibrations)
        confidence = np.where(np.isnan(opinions[-1, :, 0]), lacking, complete)
        return with_confidence(probabilities, confidence * self._discount)
