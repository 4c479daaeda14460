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
SCORE = np.dtype([("best", "i2"), ("confidence", "f4"), ("bins", "i2"), ("strange", "?")])
TALLY = np.dtype(
    [
        *((name, "i8") for name in ("entry", "stage", "source", "bin", "count", "strange")),
        ("on_border", "?"),
    ]
)


def save_scores(folder: DataFolder, part: Catalogue, stages: Ints, scores: NDArray[Any]) -> str:
    """`scores` has a SCORE record for each cell of `part`; `best` is an index into `stages`."""
    arrays: dict[str, NDArray[Any]] = {
        "images": np.stack([part.images, part.blocks, part.counts]),
        "stages": stages,
        "on_border": part.on_border(folder, np.arange(part.cell_count)),
    }
    return folder.save_arrays("scores", arrays | {name: scores[name] for name in SCORE.names or ()})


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
        self._files = [_open(folder, key) for key in keys]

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
                file = self._files[number]
                rows = self._start_of[entries[wanted]] + positions[wanted]
                stages[wanted] = file["stages"][file["best"][rows]]
                confidence[wanted] = file["confidence"][rows]
                bins[wanted] = file["bins"][rows]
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
        images, blocks, counts = self._folder.array("scores", key, "images")
        _, here, there = np.intersect1d(images, self.catalogue.images, True, return_indices=True)
        current = (blocks[here] == self.catalogue.blocks[there]) & (self._file_of[there] < 0)
        here, there = here[current], there[current]
        self._file_of[there] = number
        self._start_of[there] = (np.cumsum(counts) - counts)[here]
        entries = np.full(len(images), -1)
        entries[here] = there
        return entries


def _open(folder: DataFolder, key: str) -> dict[str, NDArray[Any]]:
    return {
        name: folder.array("scores", key, name) for name in ("stages", "best", "confidence", "bins")
    }


@lru_cache(maxsize=256)
def _tally(folder: DataFolder, key: str, thresholds: Thresholds) -> NDArray[Any]:
    file, counts = _open(folder, key), folder.array("scores", key, "images")[2]
    on_border = folder.array("scores", key, "on_border")
    sources = thresholds.sources(file["confidence"])
    image = np.repeat(np.arange(len(counts)), counts)
    shape = (
        len(counts),
        len(file["stages"]),
        len(SOURCES),
        int(file["bins"].max(initial=0)) + 1,
        2,
    )
    places = np.ravel_multi_index((image, file["best"], sources, file["bins"], on_border), shape)
    distinct, inverse, count = np.unique(places, return_inverse=True, return_counts=True)
    strange = np.bincount(inverse, folder.array("scores", key, "strange"), len(distinct))
    entry, best, source, bin_, border = np.unravel_index(distinct, shape)
    columns = [entry, file["stages"][best], source, bin_, count, strange, border]
    return np.asarray(np.rec.fromarrays(columns, TALLY))
