"""A model on disk is the rows and the seed that it was fitted with: arrays, and no pickle."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from celltally.learning.learners import TrainingSet
from celltally.learning.stage_tree import StageTree
from celltally.storage.catalogue import Ints
from celltally.storage.folder import DataFolder


@dataclass(frozen=True)
class HeldOut:
    """The labels that a model learned from, and what it made of each without its image."""

    stage_ids: Ints  # that it predicts, ascending: the columns of the last two
    cells: Ints
    stages: Ints
    probabilities: NDArray[Any]
    scores: NDArray[Any]  # before calibration

    @property
    def fine(self) -> "HeldOut":
        """Without the coarse labels."""
        rows = np.isin(self.stages, self.stage_ids)
        return HeldOut(self.stage_ids, *(each[rows] for each in list(vars(self).values())[1:]))

    @property
    def predicted(self) -> Ints:
        return np.asarray(self.stage_ids[self.probabilities.argmax(axis=1)])

    @property
    def confidence(self) -> NDArray[Any]:
        return np.asarray(self.probabilities.max(axis=1))


def save_model(
    folder: DataFolder, training: TrainingSet, held_out: HeldOut, bins: NDArray[np.float32]
) -> str:
    given = vars(training) | vars(held_out) | {"tree": training.tree.pairs, "bins": bins}
    return folder.save_arrays("models", {name: np.asarray(each) for name, each in given.items()})


def load_training(folder: DataFolder, key: str) -> TrainingSet:
    stored = {field.name: folder.array("models", key, field.name) for field in fields(TrainingSet)}
    plain = {name: array.tolist() for name, array in stored.items() if array.ndim == 0}
    names, pairs = tuple(stored["names"].tolist()), tuple(map(tuple, stored["tree"].tolist()))
    return TrainingSet(**stored | plain | {"names": names, "tree": StageTree(pairs)})  # type: ignore[arg-type]


def load_bins(folder: DataFolder, key: str) -> NDArray[np.float32]:
    return np.array(folder.array("models", key, "bins"))


def load_held_out(folder: DataFolder, key: str) -> HeldOut:
    return HeldOut(*(folder.array("models", key, field.name) for field in fields(HeldOut)))
