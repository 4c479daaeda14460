"""A model's predictions. Sources are derived when they are read, never stored."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from celltally.learning.thresholds import SOURCES, Thresholds
from celltally.storage.catalogue import Catalogue, Ints, grouped
from celltally.storage.folder import DataFolder

NO_STAGE = 0  # stage ids start at 1
NO_BIN = -1
NO_MODEL = SOURCES.index("none")
SCORE = np.dtype(
    [("stage", "<i8"), ("confidence", "<f4"), ("bin", "<i2"), ("strange", "?"), ("on_border", "?")]
)
TALLY = np.dtype(
    [
        *((name, "i8") for name in ("entry", "stage", "source", "bin", "count", "strange")),
        ("on_border", "?"),
    ]
)


def save_scores(folder: DataFolder, part: Catalogue, scores: NDArray[Any]) -> str:
    """`scores` has a SCORE record for each cell of `part`."""
    images = np.stack([part.images, part.blocks, part.counts])
    return folder.save_arrays("scores", {"images": images, "cells": scores})


@dataclass(frozen=True)
class Calls:
    """The stage, confidence (NaN if there is none) and source of some cells."""

    stages: Ints
    confidence: NDArray[np.float32]
    sources: Ints
    bins: Ints


class Predictions:
    """One model's score files, matched to the images whose outlines they were made for."""

    def __init__(
        self, folder: DataFolder, keys: Sequence[str], catalogue: Catalogue, thresholds: Thresholds
    ) -> None:
        self.catalogue = catalogue
        self._folder, self._keys, self._thresholds = folder, keys, thresholds
        self._file_of = np.full(len(catalogue.images), -1)
        self._start_of = np.zeros(len(catalogue.images), np.int64)
        self._entries = [self._match(number, key) for number, key in enumerate(keys)]
        # Opened now, so that a long export outlives the sweep of a model that was replaced.
        self._files = [folder.array("scores", key, "cells") for key in keys]

    @property
    def unscored(self) -> NDArray[np.bool_]:
        """For each entry of the catalogue."""
        return np.asarray(self._file_of < 0)

    def calls(self, ordinals: Ints) -> Calls:
        entries, positions = self.catalogue.locate(ordinals)
        stages, bins = np.full(len(ordinals), NO_STAGE), np.full(len(ordinals), NO_BIN)
        confidence = np.full(len(ordinals), np.nan, np.float32)
        for number, wanted in grouped(self._file_of[entries]):
            if number >= 0:
                found = self._files[number][self._start_of[entries[wanted]] + positions[wanted]]
                stages[wanted], bins[wanted] = found["stage"], found["bin"]
                confidence[wanted] = found["confidence"]
        sources = np.where(stages == NO_STAGE, NO_MODEL, self._thresholds.sources(confidence))
        return Calls(stages, confidence, sources, bins)

    def tallies(self) -> NDArray[Any]:
        """TALLY records for the scored images."""
        parts = [np.empty(0, TALLY)]
        for key, entries in zip(self._keys, self._entries, strict=True):
            tallies = _tally(self._folder, key, self._thresholds).copy()
            tallies["entry"] = entries[tallies["entry"]]
            parts.append(tallies[tallies["entry"] >= 0])
        return np.concatenate(parts)

    def _match(self, number: int, key: str) -> Ints:
        """The catalogue entry of each image in a file: -1 if it has other outlines by now."""
        images, blocks, counts = _images(self._folder, key)
        _, here, there = np.intersect1d(images, self.catalogue.images, True, return_indices=True)
        current = (blocks[here] == self.catalogue.blocks[there]) & (self._file_of[there] < 0)
        here, there = here[current], there[current]
        self._file_of[there] = number
        self._start_of[there] = (np.cumsum(counts) - counts)[here]
        entries = np.full(len(images), -1)
        entries[here] = there
        return entries


@lru_cache(maxsize=256)
def _images(folder: DataFolder, key: str) -> NDArray[Any]:
    return np.array(folder.array("scores", key, "images"))


@lru_cache(maxsize=256)
def _tally(folder: DataFolder, key: str, thresholds: Thresholds) -> NDArray[Any]:
    cells, counts = folder.array("scores", key, "cells"), _images(folder, key)[2]
    keys = {
        "entry": np.repeat(np.arange(len(counts)), counts),
        "source": thresholds.sources(cells["confidence"]),
        **{name: cells[name] for name in ("stage", "bin", "on_border")},
    }
    shape = [int(values.max(initial=0)) + 1 for values in keys.values()]
    places = np.ravel_multi_index(tuple(keys.values()), shape)
    distinct, inverse = np.unique(places, return_inverse=True)
    tallies = np.empty(len(distinct), TALLY)
    for name, values in zip(keys, np.unravel_index(distinct, shape), strict=True):
        tallies[name] = values
    tallies["count"], tallies["strange"] = (
        np.bincount(inverse),
        np.bincount(inverse, cells["strange"]),
    )
    return tallies
