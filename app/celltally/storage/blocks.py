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
from celltally.storage.folder import DataFolder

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

    def descriptions(self, folder: DataFolder) -> NDArray[np.float16] | None:
        key = self.descriptions_key
        return folder.array("descriptions", key, "values") if key else None

    def columns(self, folder: DataFolder) -> tuple[str, ...]:
        return _load_columns(folder, self.columns_key)

    def patches(self, folder: DataFolder, first_row: int, count: int) -> Patches:
        cells = self.cells(folder)[first_row : first_row + count]
        codes = folder.array("blocks", self.key, "outlines")
        return Patches(cells["number"], cells["box"], cells["patch_start"], codes)


def save_block(
    folder: DataFolder, columns: Sequence[str], images: Sequence[ImageCells]
) -> StoredBlock:
    offsets = np.cumsum([0, *(len(image.patches.codes) for image in images)])
    arrays = {
        "cells": np.concatenate(list(map(_records, images, offsets))),
        "outlines": np.concatenate([image.patches.codes for image in images]),
        "features": np.concatenate([image.features for image in images]),
    }
    return StoredBlock(folder.save_arrays("blocks", arrays), _save_columns(folder, columns))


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
