"""The learner of He, Huang, Metaxas and Ying: two logistic regressions, and self-training."""

import re
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline

from celltally.errors import InputError
from celltally.learning.bayes_combiner import BayesCombiner, logistic_regression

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


def fit_paper(
    names: Sequence[str],
    features: NDArray[np.float32],
    stages: NDArray[Any],
    unlabelled: NDArray[np.float32],
    accept: float,
) -> BayesCombiner:
    """Fit on the labels, then again with the cells above `accept` under their predicted stage."""
    model = _fit(names, features, stages)
    if len(unlabelled) == 0:
        return model
    probabilities = model.predict_proba(unlabelled)
    sure = probabilities.max(axis=1) > accept
    predicted = model.classes_[probabilities[sure].argmax(axis=1)]
    return _fit(names, np.vstack([features, unlabelled[sure]]), np.concatenate([stages, predicted]))


def _fit(
    names: Sequence[str], features: NDArray[np.float32], stages: NDArray[Any]
) -> BayesCombiner:
    with warnings.catch_warnings():
        # Few labels in many stages is how a project starts, not a sign of a regression problem.
        warnings.filterwarnings("ignore", "The number of unique classes")
        return paper_combiner(names).fit(features.astype(np.float64), stages)
