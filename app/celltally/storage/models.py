"""A model on disk is the rows and the seed that it was fitted with: arrays, and no pickle."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from celltally.learning.learners import TrainingSet
from celltally.storage.catalogue import Ints
from celltally.storage.folder import DataFolder


@dataclass(frozen=True)
class HeldOut:
    """The labels that a model learned from, and what it made of each without its image."""

    cells: Ints
    stages: Ints
    probabilities: NDArray[Any]  # a column for each of the distinct stages, by ascending id

    @property
    def predicted(self) -> Ints:
        return np.asarray(np.unique(self.stages)[self.probabilities.argmax(axis=1)])

    @property
    def confidence(self) -> NDArray[Any]:
        return np.asarray(self.probabilities.max(axis=1))


def save_model(
    folder: DataFolder, training: TrainingSet, held_out: HeldOut, bins: NDArray[np.float32]
) -> str:
    arrays = {field.name: np.asarray(getattr(training, field.name)) for field in fields(training)}
    arrays |= {"cells": held_out.cells, "held_out": held_out.probabilities.astype(np.float32)}
    return folder.save_arrays("models", arrays | {"bins": bins})


def load_training(folder: DataFolder, key: str) -> TrainingSet:
    stored = {field.name: folder.array("models", key, field.name) for field in fields(TrainingSet)}
    plain = {name: array.tolist() for name, array in stored.items() if array.ndim == 0}
    return TrainingSet(**stored | plain | {"names": tuple(stored["names"].tolist())})  # type: ignore[arg-type]


def load_bins(folder: DataFolder, key: str) -> NDArray[np.float32]:
    return np.array(folder.array("models", key, "bins"))


def load_held_out(folder: DataFolder, key: str) -> HeldOut:
    return HeldOut(*(folder.array("models", key, name) for name in ("cells", "stages", "held_out")))
