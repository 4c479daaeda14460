"""Predictions for labelled cells from models that saw neither them nor their image."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

FEWEST_GROUPS = 3  # with fewer images, holding one out leaves too little; cells are held out then


def assign_folds(
    labels: NDArray[Any], groups: NDArray[Any] | None, folds: int, rng: np.random.RandomState
) -> NDArray[np.intp]:
    """Each sample's fold. Groups stay whole, and those of one class are spread over the folds."""
    if groups is None or len(np.unique(groups)) < FEWEST_GROUPS:
        groups = np.arange(len(labels))
    _, first, member_of = np.unique(groups, return_index=True, return_inverse=True)
    order = np.lexsort((rng.permutation(len(first)), labels[first]))
    return np.asarray(np.argsort(order)[member_of] % folds)


def cross_predict(
    predict: Callable[[NDArray[np.bool_]], NDArray[np.float64]], folds: NDArray[np.intp]
) -> NDArray[np.float64]:
    """`predict(held)` fits on the other samples and gives a row for each held one."""
    parts = np.concatenate([predict(folds == fold) for fold in np.unique(folds)])
    return parts[np.argsort(np.argsort(folds, kind="stable"))]
