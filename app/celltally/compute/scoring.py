"""Apply a model to stored features."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from celltally.compute.training import Fitted
from celltally.learning.bins import assign_bins
from celltally.storage.catalogue import Catalogue
from celltally.storage.folder import DataFolder
from celltally.storage.scores import SCORE

# Enough for the compiled trees. With more, the allocator gives memory back and asks again.
ROWS_AT_ONCE = 2_000


def score(folder: DataFolder, fitted: Fitted, part: Catalogue) -> NDArray[Any]:
    """A SCORE record for each cell."""
    classifier, ordinals = fitted.classifier(), np.arange(part.cell_count)
    scores = np.empty(len(ordinals), SCORE)
    for start in range(0, len(ordinals), ROWS_AT_ONCE):
        some, rows = scores[start : start + ROWS_AT_ONCE], ordinals[start : start + ROWS_AT_ONCE]
        some["on_border"] = part.on_border(folder, rows)
        verdict = classifier.verdict(part.features(folder, rows, fitted.columns))
        judged, some["above"], some["positive"] = verdict
        probabilities = judged.probabilities.astype(np.float32)  # as the queue saw them
        some["stage"] = classifier.classes_[probabilities.argmax(axis=1)]
        some["confidence"], some["strange"] = probabilities.max(axis=1), judged.trust < 1
        some["bin"] = assign_bins(fitted.bins, judged.if_familiar)
    return scores
