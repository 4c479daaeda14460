"""Pixels, uncompressed and at their own depth, so that a crop reads only its own rows."""

from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from celltally.storage.folder import DataFolder

_ALIGNMENT = 64


@dataclass(frozen=True)
class StoredPixels:
    """One image's place in a file that may hold many."""

    key: str
    offset: int
    shape: tuple[int, int, int]  # channels, height, width
    dtype: str

    def load(self, folder: DataFolder) -> NDArray[Any]:
        path = folder.path("pixels", self.key)
        return np.asarray(np.memmap(path, _little_endian(self.dtype), "r", self.offset, self.shape))


def append_pixels(file: BinaryIO, key: str, pixels: NDArray[Any]) -> StoredPixels:
    file.write(bytes(-file.tell() % _ALIGNMENT))
    channels, height, width = pixels.shape
    stored = StoredPixels(key, file.tell(), (channels, height, width), pixels.dtype.name)
    file.write(np.ascontiguousarray(pixels, _little_endian(stored.dtype)).data)
    return stored


def _little_endian(dtype: str) -> np.dtype[Any]:
    return np.dtype(dtype).newbyteorder("<")
