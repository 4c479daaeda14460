"""Turn a feature table into a block, with its rows sorted by image."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from celltally.formats.features.column_roles import Role
from celltally.formats.features.feature_tables import FeatureTable, read_feature_table
from celltally.formats.features.row_facts import Place
from celltally.formats.labels.points import Point
from celltally.storage.blocks import StoredBlock, heading_of, repeated_rows, save_table_block
from celltally.storage.catalogue import Catalogue
from celltally.storage.folder import DataFolder, Pieces, new_key

VALUES_AT_ONCE = 1_000_000


@dataclass(frozen=True)
class Span:
    """One image's rows of the block."""

    place: Place
    rows: slice
    digest: str


@dataclass(frozen=True)
class Tabulated:
    block: StoredBlock
    spans: list[Span]
    labels: list[Point]
    label_of: NDArray[np.int32]  # by row of the block; -1 for none
    is_copy: bool  # of an earlier table's numbers, however they were saved, sorted or grouped
    repeated: NDArray[np.bool_]  # by row: an earlier table has this cell
    notes: list[str]


def tabulate(
    folder: DataFolder, path: Path, picks: Mapping[str, Role], held: Catalogue
) -> Tabulated:
    """`held` are the project's tables so far, whose features this one must have."""
    scratch, expected = new_key(), list(map(heading_of, held.columns(folder)))
    try:
        with folder.path("unfinished", scratch).open("wb") as file:
            table = read_feature_table(path, picks, expected, file)
        order = np.argsort(table.place_of, kind="stable")
        pieces = partial(_sorted, folder.path("unfinished", scratch), table, order)
        hashes = np.concatenate(list(map(_hashes, pieces())))
        features = Pieces((len(order), len(table.features)), np.dtype(np.float32), pieces())
        rows = (order + 1, table.ids[order], table.positions[order], hashes)
        block = save_table_block(folder, table.features, features, *rows)
    finally:
        folder.remove("unfinished", scratch)
    earlier = held.row_hashes(folder)
    return Tabulated(
        block=block,
        spans=list(_spans(table, hashes)),
        labels=table.labels,
        label_of=table.label_of[order],
        is_copy=any(np.array_equal(np.sort(hashes), np.sort(other)) for other in earlier),
        repeated=repeated_rows(hashes, earlier),
        notes=table.notes,
    )


def _sorted(
    path: Path, table: FeatureTable, order: NDArray[np.intp]
) -> Iterator[NDArray[np.float32]]:
    """Mapping the file anew for each piece lets go of its pages."""
    step = 1 + VALUES_AT_ONCE // table.width
    for start in range(0, len(order), step):
        rows = np.memmap(path, np.float32, "r", shape=(len(order), table.width))
        piece = np.asarray(rows[order[start : start + step]]).take(table.written, axis=1)
        piece += 0  # -0.0 is 0.0
        piece[np.isnan(piece)] = np.nan  # and a NaN has no sign
        yield piece


def _hashes(rows: NDArray[np.float32]) -> NDArray[np.uint64]:
    return np.frombuffer(b"".join(hashlib.sha256(row).digest()[:8] for row in rows), "<u8")


def _spans(table: FeatureTable, hashes: NDArray[np.uint64]) -> Iterator[Span]:
    ends, uses = np.cumsum(np.bincount(table.place_of)).tolist(), Counter[str]()
    for place, start, end in zip(table.places, [0, *ends], ends, strict=False):
        content = repr((place.plate, place.well, place.image)).encode()
        digest = hashlib.sha256(content + hashes[start:end].tobytes()).hexdigest()
        uses[digest] += 1  # two treatments of one cell each may have the same numbers
        yield Span(place, slice(start, end), f"{digest}-{uses[digest]}")
