"""Apply a model to stored features."""

import numpy as np

from celltally.compute.training import Fitted
from celltally.learning.bins import assign_bins
from celltally.storage.catalogue import Catalogue
from celltally.storage.folder import DataFolder
from celltally.storage.scores import SCORE, save_scores

ROWS_AT_ONCE = 5_000


def score(folder: DataFolder, fitted: Fitted, part: Catalogue) -> str:
    """Returns the key of the score file."""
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
    return save_scores(folder, part, scores)
