"""Apply a model to stored features."""

import numpy as np

from celltally.compute.training import Fitted, predict
from celltally.storage.catalogue import Catalogue
from celltally.storage.folder import DataFolder
from celltally.storage.scores import save_scores

ROWS_AT_ONCE = 5_000


def score(folder: DataFolder, fitted: Fitted, part: Catalogue) -> str:
    """Returns the key of the score file."""
    classifier, ordinals = fitted.classifier(), np.arange(part.cell_count)
    probabilities = [
        predict(classifier, part.features(folder, rows, fitted.columns))
        for rows in np.array_split(ordinals, 1 + len(ordinals) // ROWS_AT_ONCE)
    ]
    return save_scores(
        folder, part, np.array(fitted.stage_ids), np.concatenate(probabilities), fitted.bins
    )
