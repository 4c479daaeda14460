"""A model's predictions. Sources are derived when they are read, never stored."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from celltally.learning.stage_tree import LEVELS
from celltally.learning.thresholds import SOURCES, Thresholds
from celltally.storage.catalogue import Catalogue, Ints
from celltally.storage.folder import DataFolder
from celltally.storage.placement import Placement, contents_of, stored_contents

NO_STAGE = 0  # stage ids start at 1
NO_BIN = -1
NO_MODEL = SOURCES.index("none")
SCORE = np.dtype(
    [
        *(("stage", "<i8"), ("confidence", "<f4"), ("bin", "<i2"), ("strange", "?")),
        *(("on_border", "?"), ("above", "<f4", LEVELS - 1), ("positive", "<f4")),
    ]
)
_UNSCORED = np.array((NO_STAGE, np.nan, NO_BIN, False, False, np.nan, np.nan), SCORE)
TALLY = np.dtype(
    [
        *((name, "i8") for name in ("entry", "stage", "source", "bin", "sure_levels")),
        *((name, "i8") for name in ("count", "strange", "called")),
        ("on_border", "?"),
    ]
)


@dataclass(frozen=True)
class Rules:
    """How stored scores are read."""

    thresholds: Thresholds
    rolled_up: bool  # whether the confidences in a stage's ancestors hold
    working_point: float | None  # None if the positive scores do not

    def line(self, scores: NDArray[Any]) -> NDArray[np.float32]:
        """(cells, LEVELS): the confidence in the predicted stage's line, from the top down."""
        above = scores["above"].T if self.rolled_up else [scores["confidence"]] * (LEVELS - 1)
        return np.column_stack([*above, scores["confidence"]])

    def sure_levels(self, scores: NDArray[Any]) -> Ints:
        """How many levels of that line are auto-accepted."""
        return np.asarray((self.line(scores) > float(self.thresholds.accept)).sum(axis=1))

    def called(self, scores: NDArray[Any]) -> NDArray[np.bool_]:
        return np.asarray(scores["positive"] >= (self.working_point or np.inf))


def save_scores(folder: DataFolder, part: Catalogue, scores: NDArray[Any]) -> str:
    """`scores` has a SCORE record for each cell of `part`."""
    return folder.save_arrays("scores", {"images": contents_of(part), "cells": scores})


@dataclass(frozen=True)
class Calls:
    """The stage, confidence (NaN if there is none) and source of some cells."""

    stages: Ints
    confidence: NDArray[np.float32]
    sources: Ints
    bins: Ints
    scores: NDArray[Any]  # SCORE


class Predictions:
    """One model's score files, matched to the images whose outlines they were made for."""

    def __init__(
        self, folder: DataFolder, keys: Sequence[str], catalogue: Catalogue, rules: Rules
    ) -> None:
        self.catalogue, self.rules = catalogue, rules
        self._folder, self._keys = folder, keys
        contents = [stored_contents(folder, "scores", key) for key in keys]
        self._placement = Placement(catalogue, contents)
        # Opened now, so that a long export outlives the sweep of a model that was replaced.
        self._files = [folder.array("scores", key, "cells") for key in keys]

    @property
    def unscored(self) -> NDArray[np.bool_]:
        """For each entry of the catalogue."""
        return np.asarray(self._placement.file_of < 0)

    def calls(self, ordinals: Ints) -> Calls:
        found = np.full(len(ordinals), _UNSCORED)
        for file, wanted, rows in self._placement.find(ordinals):
            found[wanted] = self._files[file][rows]
        return self._calls(found)

    def stretches(self) -> Iterator[tuple[slice, Calls]]:
        """Every scored cell, some thousands at a time, with their ordinals."""
        for file, rows, ordinals in self._placement.stretches():
            yield ordinals, self._calls(self._files[file][rows])

    def _calls(self, found: NDArray[Any]) -> Calls:
        confidence, bins = found["confidence"].copy(), found["bin"].astype(np.int64)
        sources = self.rules.thresholds.sources(confidence)
        return Calls(found["stage"].copy(), confidence, sources, bins, found)

    def tallies(self) -> NDArray[Any]:
        """TALLY records for the scored images."""
        parts = [np.empty(0, TALLY)]
        for key, entries in zip(self._keys, self._placement.entries, strict=True):
            tallies = _tally(self._folder, key, self.rules).copy()
            tallies["entry"] = entries[tallies["entry"]]
            parts.append(tallies[tallies["entry"] >= 0])
        return np.concatenate(parts)


@lru_cache(maxsize=256)
def _tally(folder: DataFolder, key: str, rules: Rules) -> NDArray[Any]:
    cells, counts = folder.array("scores", key, "cells"), stored_contents(folder, "scores", key)[2]
    keys = {
        "entry": np.repeat(np.arange(len(counts)), counts),
        "source": rules.thresholds.sources(cells["confidence"]),
        "sure_levels": rules.sure_levels(cells),
        **{name: cells[name] for name in ("stage", "bin", "on_border")},
    }
    shape = [int(values.max(initial=0)) + 1 for values in keys.values()]
    places = np.ravel_multi_index(tuple(keys.values()), shape)
    distinct, inverse = np.unique(places, return_inverse=True)
    tallies = np.empty(len(distinct), TALLY)
    for name, values in zip(keys, np.unravel_index(distinct, shape), strict=True):
        tallies[name] = values
    for name, each in (
        ("count", None),
        ("strange", cells["strange"]),
        ("called", rules.called(cells)),
    ):
        tallies[name] = np.bincount(inverse, each)
    return tallies
