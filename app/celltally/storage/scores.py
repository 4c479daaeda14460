"""A model's predictions. A cell's source is derived when it is read, never stored."""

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
FEW_ROWS = 500  # are read one by one: through a map, each would bring in its neighbours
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
        *(("entry", "<i4"), ("stage", "<i8"), ("source", "i1"), ("sure_levels", "i1")),
        *(("on_border", "?"), ("count", "<i4"), ("strange", "<i4"), ("called", "<i4")),
    ]
)
BINNED = np.dtype([("entry", "<i4"), ("bin", "<i2"), ("on_border", "?"), ("count", "<i4")])


@dataclass(frozen=True)
class Rules:
    """How stored scores are read."""

    thresholds: Thresholds
    rolled_up: bool  # whether the confidences in a stage's ancestors hold
    working_point: float | None  # None if the positive scores do not

    @property
    def name(self) -> str:
        """Of the tallies that were made by these rules."""
        numbers = (self.thresholds.accept, self.thresholds.review, self.working_point or 0)
        return "_".join(["tallies", *(repr(float(n)) for n in numbers), str(self.rolled_up)])

    def line(self, scores: NDArray[Any]) -> NDArray[np.float32]:
        """(cells, LEVELS): the confidence in the predicted stage's line, from the top down."""
        above = scores["above"].T if self.rolled_up else [scores["confidence"]] * (LEVELS - 1)
        return np.stack([*above, scores["confidence"]]).T

    def sure_levels(self, scores: NDArray[Any]) -> Ints:
        """How many levels of that line are auto-accepted."""
        return np.asarray((self.line(scores) > float(self.thresholds.accept)).sum(axis=1))

    def called(self, scores: NDArray[Any]) -> NDArray[np.bool_]:
        return np.asarray(scores["positive"] >= (self.working_point or np.inf))


def save_scores(folder: DataFolder, part: Catalogue, scores: NDArray[Any], rules: Rules) -> str:
    """`scores` has a SCORE record for each cell of `part`. With tallies, counting reads none."""
    sums = {"binned": _bin(scores, part.counts), rules.name: _tally(scores, part.counts, rules)}
    return folder.save_arrays("scores", {"images": contents_of(part), "cells": scores, **sums})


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
        self._held: dict[int, NDArray[Any]] = {}

    def hold(self) -> None:
        """Keeps the files open, so that a long export outlives the sweep of a replaced model."""
        self._held = {file: self._cells(file) for file in range(len(self._keys))}

    def _cells(self, file: int) -> NDArray[Any]:
        if file in self._held:
            return self._held[file]
        return self._folder.array("scores", self._keys[file], "cells")

    @property
    def unscored(self) -> NDArray[np.bool_]:
        """For each entry of the catalogue."""
        return np.asarray(self._placement.file_of < 0)

    def calls(self, ordinals: Ints) -> Calls:
        found = np.full(len(ordinals), _UNSCORED)
        for file, wanted, rows in self._placement.find(ordinals):
            if len(rows) > FEW_ROWS or self._held:
                found[wanted] = self._cells(file)[rows]
            else:
                found[wanted] = self._folder.rows("scores", self._keys[file], "cells", rows)
        return self._calls(found)

    def stretches(self, among: NDArray[np.bool_] | bool = True) -> Iterator[tuple[slice, Calls]]:
        """Every scored cell of these entries, some thousands at a time, with their ordinals."""
        for file, rows, ordinals in self._placement.stretches(among):
            yield ordinals, self._calls(self._cells(file)[rows])

    def _calls(self, found: NDArray[Any]) -> Calls:
        confidence, bins = found["confidence"].copy(), found["bin"].astype(np.int64)
        sources = self.rules.thresholds.sources(confidence)
        return Calls(found["stage"].copy(), confidence, sources, bins, found)

    def tallies(self) -> NDArray[Any]:
        """TALLY records for the scored images."""
        return self._gather(TALLY, self.rules)

    def binned(self) -> NDArray[Any]:
        """BINNED records for the scored images."""
        return self._gather(BINNED, None)

    def _gather(self, kind: np.dtype[Any], rules: Rules | None) -> NDArray[Any]:
        parts = [_sums(self._folder, key, rules) for key in self._keys]
        own = zip(self._placement.entries, parts, strict=True)
        entries = np.concatenate([np.empty(0, int), *(at.take(part["entry"]) for at, part in own)])
        sums = np.frombuffer(bytearray().join(part.data for part in parts), kind)
        sums["entry"] = entries
        return sums if entries.min(initial=0) >= 0 else sums.compress(entries >= 0)


def _sums(folder: DataFolder, key: str, rules: Rules | None) -> NDArray[Any]:
    """A file's tallies by these rules, or with none its bins."""
    try:
        stored = folder.array("scores", key, rules.name if rules else "binned")
    except FileNotFoundError:  # as after a change of the thresholds
        return _sums_afresh(folder, key, rules)
    return np.frombuffer(stored.tobytes(), stored.dtype)  # `copy` goes field by field


@lru_cache(maxsize=64)
def _sums_afresh(folder: DataFolder, key: str, rules: Rules | None) -> NDArray[Any]:
    cells, counts = folder.array("scores", key, "cells"), stored_contents(folder, "scores", key)[2]
    return _tally(cells, counts, rules) if rules else _bin(cells, counts)


def _tally(cells: NDArray[Any], counts: Ints, rules: Rules) -> NDArray[Any]:
    keys = {
        "source": rules.thresholds.sources(cells["confidence"]),
        "sure_levels": rules.sure_levels(cells),
        "called": rules.called(cells),
        **{name: cells[name].copy() for name in ("stage", "on_border", "strange")},
    }
    records = _count(TALLY, counts, keys)
    for name in ("strange", "called"):
        records[name] *= records["count"]
    return records


def _bin(cells: NDArray[Any], counts: Ints) -> NDArray[Any]:
    return _count(BINNED, counts, {name: cells[name] for name in ("bin", "on_border")})


def _count(kind: np.dtype[Any], counts: Ints, keys: dict[str, Any]) -> NDArray[Any]:
    """A record for each image and each set of the keys' values that its cells have."""
    widths = {name: int(values.max(initial=0)).bit_length() for name, values in keys.items()}
    small = len(counts) << sum(widths.values()) < 2**31  # and then sorted twice as fast
    packed = np.repeat(np.arange(len(counts)).astype(np.int32 if small else np.int64), counts)
    for name, values in keys.items():
        packed <<= widths[name]
        packed |= values
    distinct, cells = np.unique(packed, return_counts=True)
    records = np.empty(len(distinct), kind)
    for name, width in reversed(widths.items()):
        records[name] = distinct & ((1 << width) - 1)
        distinct >>= width
    records["entry"], records["count"] = distinct, cells
    return records
