"""Whether an entry of the data folder is whole, and holds what its rows say."""

import json
import zlib
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from tokenize import TokenError
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np
from numpy.typing import NDArray

from celltally.learning.learners import TrainingSet
from celltally.storage.folder import DataFolder, Shelf
from celltally.storage.models import HeldOut

_UNREADABLE = (OSError, ValueError, EOFError, TokenError, BadZipFile, zlib.error)
_MODEL = (*(field.name for kind in (TrainingSet, HeldOut) for field in fields(kind)), "bins")


def fault_of(folder: DataFolder, shelf: Shelf, key: str, **expected: Any) -> str | None:
    try:
        _CHECKS[shelf](folder.path(shelf, key), **expected)
    except FileNotFoundError as error:
        return f"{Path(error.filename).relative_to(folder.root).as_posix()} is missing."
    except _UNREADABLE as error:
        return f"{shelf}/{key} is damaged: {error}."
    return None


def _bytes(path: Path, size: int) -> None:
    _require((found := path.stat().st_size) >= size, f"it has {found:,} of {size:,} bytes")


def _block(path: Path, rows: int, columns_key: str) -> None:
    is_table, columns = (path / "rows.npy").exists(), path.parents[1] / "columns" / columns_key
    others = ("rows", "ids", "hashes") if is_table else ("outlines", "company")
    cells, features, *_ = _arrays(path, "cells", "features", *others)
    _require(len(cells) >= rows, f"it has {len(cells):,} of {rows:,} cells")
    _require(len(features) == len(cells), "it has not one row of features for each cell")
    if columns.exists():  # or else that is named as a fault of its own
        width = len(json.loads(columns.read_bytes()))
        _require(features.shape[1:] == (width,), f"it has not {width:,} features")


def _columns(path: Path) -> None:
    json.loads(path.read_bytes())


def _descriptions(path: Path, rows: int) -> None:
    (values,) = _arrays(path, "values")
    _require(len(values) >= rows, f"it has {len(values):,} of {rows:,} cells")


def _model(path: Path, inherited: bool = False) -> None:
    _arrays(path, *(() if inherited else _MODEL))


def _per_cell(path: Path, *others: str) -> None:
    images, cells, *_ = _arrays(path, "images", "cells", *others)
    _require(len(cells) == images[2].sum(), f"it has {len(cells):,} of {images[2].sum():,} cells")


def _sketches(path: Path, is_basis: bool) -> None:
    if is_basis:
        _arrays(path, "columns", "population", "scale", "axes", "stand_in")
    else:
        _per_cell(path, "described")


def _snapshot(path: Path) -> None:
    with ZipFile(path) as archive:
        _require((bad := archive.testzip()) is None, f"{bad} fails its checksum")


def _arrays(path: Path, *names: str) -> list[NDArray[Any]]:
    """Those of these names. Mapping a file fails if it is shorter than its header says."""
    for file in path.iterdir():
        if file.suffix == ".npy" and file.stem not in names:
            np.load(file, mmap_mode="r")
    return [np.load(path / f"{name}.npy", mmap_mode="r") for name in names]


def _require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise ValueError(otherwise)


_CHECKS: dict[Shelf, Callable[..., None]] = {
    "uploads": _bytes,
    "pixels": _bytes,
    "blocks": _block,
    "columns": _columns,
    "descriptions": _descriptions,
    "models": _model,
    "scores": _per_cell,
    "sketches": _sketches,
    "snapshots": _snapshot,
}
