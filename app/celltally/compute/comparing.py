"""Fit each learner on the same labels, and judge it on those that it held out."""

import time
from typing import Any

import numpy as np

from celltally.compute.training import Lesson, fit, training_set
from celltally.errors import InputError
from celltally.storage.folder import DataFolder


def trial(folder: DataFolder, lesson: Lesson, learner: str) -> dict[str, Any] | None:
    """None if this learner cannot work on the project's features."""
    training, start = training_set(folder, lesson), time.process_time()
    try:
        classifier = fit(learner, training)
    except InputError:
        return None
    held_out, stages = classifier.held_out[training.fine], training.stages[training.fine]
    return {
        "seconds": time.process_time() - start,
        "labels": len(training.stages),
        "stages": stages,
        "right": classifier.classes_[held_out.argmax(axis=1)] == stages,
        "sure": np.float32(held_out.max(axis=1)) > training.accept,
    }
