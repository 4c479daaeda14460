"""Pixels, uncompressed and at their own depth, so that a crop reads only its own rows."""

from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from celltally.storage.folder import DataFolder
from celltally.storage.links import Link, load_linked, pixel_digest

_ALIGNMENT = 64


@dataclass(frozen=True)
class StoredPixels:
    """One image's place in a file that may hold many."""

    key: str
    offset: int
    shape: tuple[int, int, int]  # channels, height, width
    dtype: str
    link: Link | None = None  # if it is read in place; `key` is then the digest of its pixels

    def load(self, folder: DataFolder) -> NDArray[Any]:
        if self.link:
            return load_linked(folder, self.link, self.key)
        path = folder.path("pixels", self.key)
        return np.asarray(np.memmap(path, _little_endian(self.dtype), "r", self.offset, self.shape))


def append_pixels(file: BinaryIO, key: str, pixels: NDArray[Any]) -> StoredPixels:
    file.write(bytes(-file.tell() % _ALIGNMENT))
    channels, height, width = pixels.shape
    stored = StoredPixels(key, file.tell(), (channels, height, width), pixels.dtype.name)
    file.write(np.ascontiguousarray(pixels, _little_endian(stored.dtype)).data)
    return stored


def linked_pixels(link: Link, pixels: NDArray[Any]) -> StoredPixels:
    channels, height, width = pixels.shape
    return StoredPixels(pixel_digest(pixels), 0, (channels, height, width), pixels.dtype.name, link)


def _little_endian(dtype: str) -> np.dtype[Any]:
    return np.dtype(dtype).newbyteorder("<")
