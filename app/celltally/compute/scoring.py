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
        rows = slice(start, start + ROWS_AT_ONCE)
        judged = classifier.judge(part.features(folder, ordinals[rows], fitted.columns))
        probabilities = judged.probabilities.astype(np.float32)  # as the queue saw them
        scores["best"][rows], scores["confidence"][rows] = (
            probabilities.argmax(axis=1),
            probabilities.max(axis=1),
        )
        scores["bins"][rows], scores["strange"][rows] = (
            assign_bins(fitted.bins, judged.if_familiar),
            judged.strange,
        )
    return save_scores(folder, part, np.array(fitted.stage_ids), scores)
