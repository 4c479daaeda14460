"""A Zarr image is a folder of many files, and is imported as one."""

import os
from collections.abc import Iterator
from pathlib import Path

from celltally.errors import InputError

ZARR_MARKS = (".zgroup", ".zarray", "zarr.json")


def is_zarr(path: Path) -> bool:
    return any(os.path.isfile(path / mark) for mark in ZARR_MARKS)  # noqa: PTH113 (never raises)


def zarr_files(store: Path) -> Iterator[Path]:
    """In a fixed order. Links are refused, as they could lead anywhere on the server."""
    for folder, below, names in os.walk(store):
        below.sort()
        if any(Path(folder, name).is_symlink() for name in (*below, *names)):
            raise InputError(
                "The Zarr folder holds links. Import a copy with the files themselves."
            )
        yield from (Path(folder, name) for name in sorted(names))
