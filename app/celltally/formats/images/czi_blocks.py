"""The sub-blocks of a CZI file, each a rectangle of one plane, and their pixels.

czifile for Python 3.11 and for 3.12 name the same facts differently, and the older one lacks
zstd. So both only find the blocks, and imagecodecs decodes them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from math import prod
from typing import Any, NamedTuple

import imagecodecs
import numpy as np

from celltally.errors import InputError
from celltally.formats.images.stacks import DAMAGED, Pixels

JPEG, LZW, LOSSLESS_JPEG, JPEG_XR, ZSTD, ZSTD_WITH_HEADER = range(1, 7)


class Box(NamedTuple):
    top: int
    left: int
    bottom: int
    right: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.bottom - self.top, self.right - self.left


@dataclass(frozen=True)
class Block:
    index: dict[str, int]  # by CZI's letter for each dimension
    box: Box
    stored: tuple[int, int]  # height and width; smaller than the box in a pyramid level
    planes: int
    dtype: np.dtype[Any]
    samples: int
    compression: int
    segment: Callable[[], Any]

    def at(self, dimension: str) -> int:
        return self.index.get(dimension, 0)


def list_blocks(czi: Any) -> list[Block]:
    describe = _from_2019 if hasattr(czi.subblock_directory[0], "data_segment") else _from_2026
    return [describe(entry, czi) for entry in czi.subblock_directory]


def decode(block: Block) -> Pixels:
    """(samples, height, width), with red first."""
    data, shape = block.segment().data(raw=True), (*block.stored, block.samples)
    size = prod(shape) * block.dtype.itemsize
    if block.compression in (JPEG, LOSSLESS_JPEG, JPEG_XR) and len(data) != size:
        codec = (
            imagecodecs.jpegxr_decode if block.compression == JPEG_XR else imagecodecs.jpeg_decode
        )
        pixels: Pixels = codec(data).reshape(shape)[:, :, :3]
    else:
        plain = data if len(data) == size else _unpacked(data, block.compression, size)
        pixels = np.frombuffer(plain, block.dtype, prod(shape)).reshape(shape)[:, :, 2::-1]
    return np.moveaxis(pixels, 2, 0)


def _unpacked(data: bytes, compression: int, size: int) -> Any:
    if compression == 0:
        return data
    if compression == LZW:
        return imagecodecs.lzw_decode(data, out=size)
    if compression == ZSTD:
        return imagecodecs.zstd_decode(data, out=size)
    if compression != ZSTD_WITH_HEADER:
        raise InputError(
            "This CZI's compression is not supported. Save it uncompressed or as zstd."
        )
    plain = imagecodecs.zstd_decode(data[data[0] :], out=size)
    if len(plain) != size:
        raise InputError(DAMAGED)
    has_low_bytes_first = data[:2] == b"\x03\x01" and data[2] & 1
    return (
        np.frombuffer(plain, np.uint8).reshape(2, -1).T.tobytes() if has_low_bytes_first else plain
    )


def _from_2019(entry: Any, _czi: Any) -> Block:
    spans = {d.dimension: (d.start, d.size, d.stored_size) for d in entry.dimension_entries}
    return _block(entry, spans, np.dtype(entry.dtype).base, entry.data_segment)


def _from_2026(entry: Any, czi: Any) -> Block:
    spans = dict(
        zip(entry.dims, zip(entry.start, entry.shape, entry.stored_shape, strict=True), strict=True)
    )
    spans |= {"S": (max(entry.scene_index, 0), 1, 1), "M": (entry.mosaic_index, 1, 1)}
    return _block(entry, spans, entry.dtype, partial(entry.read_segment_data, czi))


def _block(
    entry: Any,
    spans: dict[str, tuple[int, int, int]],
    dtype: np.dtype[Any],
    segment: Callable[[], Any],
) -> Block:
    (top, height, rows), (left, width, columns) = spans.pop("Y"), spans.pop("X")
    return Block(
        index={letter: span[0] for letter, span in spans.items()},
        box=Box(top, left, top + height, left + width),
        stored=(rows, columns),
        planes=prod(span[1] for letter, span in spans.items() if letter != "M"),
        dtype=dtype,
        samples=entry.shape[-1],
        compression=int(entry.compression),
        segment=segment,
    )
