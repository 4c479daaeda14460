"""The paper's combination of views, weighted, with confidence that is earned."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from celltally.learning.bayes_combiner import BayesCombiner
from celltally.learning.confidence import Calibration, doubtful_share, with_confidence
from celltally.learning.geometry import Axes, Scale
from celltally.learning.learners import PRETRAINED, Judgement, TrainingSet, score_views
from celltally.learning.novelty import Familiarity

Matrix = NDArray[np.float32]
Floats = NDArray[np.float64]
FEW_LABELS = 700  # up to here every label counts, so a fold holds out only a fifth
PRETRAINED_AXES = 96


class View(NamedTuple):
    learner: Any
    columns: slice
    weight: float  # that is expected before any label has been held out


@dataclass(frozen=True)
class Layout:
    """The standardised columns that views choose from. There may be only the measured ones."""

    count: int  # of measurements
    unlabelled: Matrix
    seed: int

    @property
    def measured(self) -> slice:
        return slice(self.count)

    @property
    def both(self) -> slice:
        return slice(self.count, None)

    @property
    def described(self) -> slice:
        return slice(2 * self.count, None)


class CalibratedLearner:
    def __init__(self, training: TrainingSet, views: Callable[[Layout], dict[str, View]]) -> None:
        plain = [name for name in training.names if not name.startswith(PRETRAINED)]
        self._count, self._described = training.measured, slice(len(plain), None)
        self.discount = training.discount
        self._fit_scales(training)
        features = self._prepare(training.features)
        chosen = views(Layout(self._count, self._prepare(training.unlabelled), training.seed))
        names, self.combiner = list(chosen), _combiner(list(chosen.values()), training)
        self.combiner.fit(features, training.stages, training.images)
        self.classes_, opinions = self.combiner.classes_, self.combiner.held_out_
        truth = np.searchsorted(self.classes_, training.stages)
        self._familiarity = Familiarity(training.features, plain, training.seed)
        picked = np.broadcast_to(training.picked, truth.shape)
        self._doubtful = doubtful_share(picked, training.population)
        self._calibrations = self._calibrate(names, opinions, truth, picked)
        self.held_out_scores = np.exp(self.combiner.combine(opinions))
        self.held_out = self._earned(self.held_out_scores, opinions, picked)
        self.views = score_views(names, self.combiner.weights_, opinions, truth)

    def predict_proba(self, X: Matrix) -> Floats:
        return self.judge(X).probabilities

    def judge(self, X: Matrix) -> Judgement:
        opinions, trust = self.combiner.opinions(self._prepare(X)), self._familiarity.trust(X)
        scores = np.exp(self.combiner.combine(opinions))
        earned = self._earned(scores, opinions, self._doubtful)
        probabilities = with_confidence(earned, earned.max(axis=1) * trust)
        return Judgement(probabilities, earned, scores, trust)

    def space(self, X: Matrix) -> Matrix:
        """Cells are close if they look alike, and lie between the same stages."""
        view = max(n for n, each in enumerate(self.combiner.estimators_) if hasattr(each, "space"))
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
        return with_confidence(probabilities, confidence * self.discount)


def _combiner(views: Sequence[View], training: TrainingSet) -> BayesCombiner:
    learners, columns, weights = zip(*views, strict=True)
    folds = 5 if len(training.stages) <= FEW_LABELS else 3
    return BayesCombiner(learners, columns, "weighted", folds, training.seed, weights)
