"""The learner of He, Huang, Metaxas and Ying: two logistic regressions, and self-training."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline

from celltally.errors import InputError
from celltally.learning.bayes_combiner import BayesCombiner, logistic_regression
from celltally.learning.geometry import Scale
from celltally.learning.learners import Judgement, TrainingSet, score_views

BINARY = r"shape\.cell\.(roundness|eccentricity|solidity|extent|equivalent_diameter)"
GREY = r"intensity\.(cell|nucleus|cytoplasm)\.c\d+\.(mean|sd|nuclear_contrast)"


def paper_combiner(names: Sequence[str]) -> BayesCombiner:
    """The unfitted classifier: one view of the binary features in `names`, one of the grey."""
    views = [
        [index for index, name in enumerate(names) if re.fullmatch(pattern, name)]
        for pattern in (BINARY, GREY)
    ]
    if not all(views):
        raise InputError("The paper's learner needs the shape and intensity features of images.")
    learner = make_pipeline(SimpleImputer(keep_empty_features=True), logistic_regression())
    return BayesCombiner(learner, views)


class PaperLearner:
    """Fits on the labels, then again with the cells above `accept` under their predicted stage."""

    discount = 1.0  # the paper has no audits

    def __init__(self, training: TrainingSet) -> None:
        self.combiner = _fit(training.names, training.features, training.stages)
        self.classes_ = self.combiner.classes_
        opinions = self.combiner.hold_out(
            training.features.astype(np.float64), training.stages, training.images
        )
        self.held_out = self.held_out_scores = np.exp(self.combiner.combine(opinions))
        truth = np.searchsorted(self.classes_, training.stages)
        self.views = score_views(["binary", "grey"], [1, 1], opinions, truth)
        self._columns = np.concatenate(self.combiner.views_)
        self._scale = Scale.of(training.features[:, self._columns])
        if len(training.unlabelled):
            self._learn_from_accepted(training)

    def predict_proba(self, X: NDArray[np.float32]) -> NDArray[np.float64]:
        return self.combiner.predict_proba(X)

    def judge(self, X: NDArray[np.float32]) -> Judgement:
        probabilities = self.predict_proba(X)
        return Judgement(probabilities, probabilities, probabilities, np.ones(len(X)))

    def space(self, X: NDArray[np.float32]) -> NDArray[np.float32]:
        return self._scale(X[:, self._columns])

    def _learn_from_accepted(self, training: TrainingSet) -> None:
        probabilities = self.predict_proba(training.unlabelled)
        sure = probabilities.max(axis=1) > training.accept
        predicted = self.classes_[probabilities[sure].argmax(axis=1)]
        features = np.vstack([training.features, training.unlabelled[sure]])
        self.combiner = _fit(training.names, features, np.append(training.stages, predicted))


def _fit(
    names: Sequence[str], features: NDArray[np.float32], stages: NDArray[Any]
) -> BayesCombiner:
    return paper_combiner(names).fit(features.astype(np.float64), stages)
