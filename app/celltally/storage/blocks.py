"""A block: the outlines and features of the cells of one or more images, a row per cell."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from celltally.imaging.patches import Patches
from celltally.learning.lighting import company_of, lighting_names
from celltally.storage.folder import DataFolder, Pieces

# Before a table's headings. The learners read meaning into the way that a name begins.
TABLE = "table."
CELL_RECORD = np.dtype(
    [
        ("number", "<i8"),
        ("x", "<f8"),
        ("y", "<f8"),
        ("on_border", "?"),
        ("box", "<i4", 4),  # top, left, bottom, right
        ("patch_start", "<i8"),
    ]
)
_DISTINCT = 0.95


@dataclass(frozen=True)
class ImageCells:
    """The cells of one image, on their way into a block."""

    patches: Patches
    centres: NDArray[Any]
    on_border: NDArray[np.bool_]
    features: NDArray[np.float32]


@dataclass(frozen=True)
class StoredBlock:
    key: str
    columns_key: str
    descriptions_key: str | None = None  # the pretrained view, once it has been computed

    def cells(self, folder: DataFolder) -> NDArray[Any]:
        return folder.array("blocks", self.key, "cells")

    def features(self, folder: DataFolder) -> NDArray[np.float32]:
        return folder.array("blocks", self.key, "features")

    def company(self, folder: DataFolder, rows: NDArray[Any]) -> NDArray[np.float32]:
        """For each row, that of its own image."""
        images = _load_company(folder, self.key, self.columns_key)
        return images[images[:, 0].searchsorted(rows, "right") - 1, 1:].astype(np.float32)

    def descriptions(self, folder: DataFolder) -> NDArray[np.float16] | None:
        key = self.descriptions_key
        return folder.array("descriptions", key, "values") if key else None

    def columns(self, folder: DataFolder) -> tuple[str, ...]:
        return _load_columns(folder, self.columns_key)

    def table_row(self, folder: DataFolder, row: int) -> tuple[int, str]:
        """Which of its table's rows this was, counting from 1, and the id that it had there."""
        number, id_ = (folder.array("blocks", self.key, name)[row] for name in ("rows", "ids"))
        return int(number), id_.decode(errors="ignore")

    def row_hashes(self, folder: DataFolder) -> NDArray[np.uint64]:
        """Of a table's features, by which the same cells are known when they come again."""
        return folder.array("blocks", self.key, "hashes")

    def patches(self, folder: DataFolder, first_row: int, count: int) -> Patches:
        cells = self.cells(folder)[first_row : first_row + count]
        codes = folder.array("blocks", self.key, "outlines")
        return Patches(cells["number"], cells["box"], cells["patch_start"], codes)


def save_block(
    folder: DataFolder, columns: Sequence[str], images: Sequence[ImageCells]
) -> StoredBlock:
    offsets = np.cumsum([0, *(len(image.patches.codes) for image in images)])
    features = np.ascontiguousarray(np.concatenate([image.features for image in images]))
    starts = np.cumsum([0, *(len(image.centres) for image in images[:-1])])
    company = np.array([company_of(image.features, tuple(columns)) for image in images])
    arrays = {
        "cells": np.concatenate(list(map(_records, images, offsets))),
        "outlines": np.concatenate([image.patches.codes for image in images]),
        "features": features,
        "company": np.column_stack([starts, company]),
    }
    return StoredBlock(folder.save_arrays("blocks", arrays), _save_columns(folder, columns))


def save_table_block(
    folder: DataFolder,
    headings: Sequence[str],
    features: Pieces,
    rows: NDArray[Any],
    ids: NDArray[np.bytes_],
    positions: NDArray[np.float64],
    hashes: NDArray[np.uint64],
) -> StoredBlock:
    """Cells with no outlines. They are numbered by their ids, or failing that by their rows."""
    records = np.zeros(len(rows), CELL_RECORD)
    numbered = np.char.isdigit(ids).all() and ids.itemsize < 10
    records["number"] = ids.astype(np.int64) if numbered else rows
    records["x"], records["y"] = np.round(positions, 2).T
    arrays = {"cells": records, "rows": rows, "ids": ids, "hashes": hashes}
    key = folder.save_arrays("blocks", {**arrays, "features": features})
    return StoredBlock(key, _save_columns(folder, [TABLE + heading for heading in headings]))


def heading_of(column: str) -> str:
    """A feature's name as people know it."""
    return column.removeprefix(TABLE)


def save_descriptions(folder: DataFolder, values: NDArray[np.float16]) -> str:
    return folder.save_arrays("descriptions", {"values": values})


def _records(image: ImageCells, codes_before: int) -> NDArray[Any]:
    records = np.zeros(len(image.centres), CELL_RECORD)
    records["number"] = image.patches.numbers
    records["x"], records["y"] = np.round(image.centres.astype(np.float64), 2).T
    records["on_border"] = image.on_border
    records["box"] = image.patches.boxes
    records["patch_start"] = image.patches.starts + codes_before
    return records


def _save_columns(folder: DataFolder, columns: Sequence[str]) -> str:
    """Named for its content: thousands of blocks share one list of feature names."""
    content = json.dumps(list(columns)).encode()
    key = hashlib.sha256(content).hexdigest()[:32]
    if not folder.path("columns", key).exists():
        with folder.new_file("columns", key) as file:
            file.write(content)
    return key


@lru_cache(maxsize=64)
def _load_columns(folder: DataFolder, key: str) -> tuple[str, ...]:
    return tuple(json.loads(folder.path("columns", key).read_bytes()))


@lru_cache(maxsize=16_384)
def _load_company(folder: DataFolder, key: str, columns_key: str) -> NDArray[np.float64]:
    """Each image's first row, and then its company."""
    if not lighting_names(_load_columns(folder, columns_key)):  # as in a table
        return np.zeros((1, 1))
    return np.asarray(np.load(folder.path("blocks", key) / "company.npy"))


def repeated_rows(
    hashes: NDArray[np.uint64], earlier: Sequence[NDArray[np.uint64]]
) -> NDArray[np.bool_]:
    """Of a table: whether an earlier one has each cell, by the hashes of their rows.

    With few or coarse features, different cells have the same numbers by chance.
    """
    repeated = np.zeros(len(hashes), bool)
    for other in earlier if len(np.unique(hashes)) > _DISTINCT * len(hashes) else ():
        if (shared := np.isin(hashes, other)).sum() > min(len(hashes), len(other)) / 2:
            repeated |= shared
    return repeated
