"""A model on disk is the rows and the seed that it was fitted with: arrays, and no pickle."""

from dataclasses import fields

import numpy as np

from celltally.learning.learners import TrainingSet
from celltally.storage.folder import DataFolder


def save_training(folder: DataFolder, training: TrainingSet) -> str:
    arrays = {field.name: np.asarray(getattr(training, field.name)) for field in fields(training)}
    return folder.save_arrays("models", arrays)


def load_training(folder: DataFolder, key: str) -> TrainingSet:
    stored = {field.name: folder.array("models", key, field.name) for field in fields(TrainingSet)}
    return TrainingSet(
        names=tuple(stored["names"].tolist()),
        features=stored["features"],
        stages=stored["stages"],
        images=stored["images"],
        unlabelled=stored["unlabelled"],
        accept=float(stored["accept"]),
        seed=int(stored["seed"]),
    )
