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

BINARY = r"shape\.(cell|nucleus)\.(roundness|eccentricity|solidity|extent|equivalent_diameter)"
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
    model = paper_combiner(names).fit(features.astype(np.float64), stages)
    if len(unlabelled) == 0:
        return model
    probabilities = model.predict_proba(unlabelled)
    sure = probabilities.max(axis=1) > accept
    predicted = model.classes_[probabilities[sure].argmax(axis=1)]
    enlarged = np.concatenate([features, unlabelled[sure]], dtype=np.float64)
    return model.fit(enlarged, np.concatenate([stages, predicted]))
