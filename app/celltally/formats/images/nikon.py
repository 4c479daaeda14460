"""Read Nikon ND2. A frame holds all channels of one position, time and z."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from math import prod
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from nd2 import ND2File

from celltally.errors import InputError
from celltally.formats.images.companions import Companions
from celltally.formats.images.positions import Place, places
from celltally.formats.images.stacks import (
    DAMAGED,
    INCOMPLETE,
    LINE_SCAN,
    STOPPED,
    Pixels,
    Stack,
    check_field_count,
    check_plane_count,
    unsupported,
)
from celltally.formats.images.units import micrometres, seconds

ROLES = {"TimeLoop": "T", "NETimeLoop": "T", "ZStackLoop": "Z"}  # any other loop is of positions
OLD_START, OLD_END = b"\0\0\0\x0c", b"LABORATORY IMAGING"  # the first ND2 was a form of JPEG 2000


@contextmanager
def open_stacks(path: Path, _companions: Companions) -> Iterator[list[Stack]]:
    with path.open("rb") as file:
        _check_is_nd2(file)
        with ND2File(_WholeReads(file)) as nd2:
            yield _stacks(_Frames(nd2))


def _check_is_nd2(file: BinaryIO) -> None:
    start = file.read(4)
    file.seek(-40, os.SEEK_END)
    if start == OLD_START and OLD_END not in file.read():
        raise InputError(unsupported("JPEG 2000"))


class _WholeReads(io.RawIOBase):
    """Given the file itself, nd2 maps all of it into memory and makes a cut-off frame black."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._size = file, os.fstat(file.fileno()).st_size

    def read(self, size: int | None = -1, /) -> bytes:
        if self._file.tell() + (size or 0) > self._size:
            raise InputError(DAMAGED)
        return self._file.read(-1 if size is None else size)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        return self._file.seek(offset, whence)


class _Frames:
    def __init__(self, nd2: Any) -> None:
        self.nd2 = nd2
        self.loops = [(ROLES.get(loop.type, "P"), loop.count) for loop in nd2.experiment]
        self.channels = nd2.attributes.channelCount or 1
        self.read = lru_cache(1)(self._read)

    def count(self, role: str) -> int:
        return prod(count for its_role, count in self.loops if its_role == role)

    def number(self, position: int, time: int, z: int) -> int:
        wanted, number, step = {"P": position, "T": time, "Z": z}, 0, 1
        for role, count in reversed(self.loops):
            wanted[role], index = divmod(wanted[role], count)
            number, step = number + index * step, step * count
        return number

    def times_taken(self, position: int) -> int:
        """A run that was stopped still lists all that was planned."""
        last = (self.number(position, t, self.count("Z") - 1) for t in range(self.count("T")))
        return sum(number < self.nd2.attributes.sequenceCount for number in last)

    def plane(self, position: int, time: int, z: int, channel: int) -> Pixels:
        return np.asarray(self.read(self.number(position, time, z))[channel])

    def clock(self, time: int) -> float | None:
        try:
            about = self.nd2.frame_metadata(self.number(0, time, 0))
            return seconds(about.channels[0].time.relativeTimeMs, "ms")
        except (AttributeError, LookupError):  # no times were recorded
            return None

    def _read(self, number: int) -> Pixels:
        """(channels, samples, height, width). nd2 has no public way to tell an absent frame."""
        if not (self.nd2.is_legacy or b"ImageDataSeq|%d!" % number in self.nd2._rdr.chunkmap):
            raise InputError(INCOMPLETE)
        about = self.nd2.attributes
        frame: Pixels = self.nd2.read_frame(number).reshape(
            self.channels, about.heightPx, about.widthPx, -1
        )
        is_bgr = frame.shape[3] == 3 and not self.nd2.is_legacy
        return np.moveaxis(frame[..., ::-1] if is_bgr else frame, 3, 1)


def _stacks(frames: _Frames) -> list[Stack]:
    nd2, about = frames.nd2, frames.nd2.attributes
    check_field_count(frames.count("P") * frames.count("T"))
    check_plane_count(frames.count("Z") * frames.count("T"))
    taken = [frames.times_taken(position) for position in range(frames.count("P"))]
    if not any(taken):
        raise InputError(INCOMPLETE)
    channels = nd2.metadata.channels or []
    is_calibrated = channels and channels[0].volume.axesCalibrated[0]
    stack = partial(
        Stack,
        channels=frames.channels,
        samples=nd2.components_per_channel,
        z=frames.count("Z"),
        model="rgb" if nd2.components_per_channel == 3 else "grey",
        bits=about.bitsPerComponentInMemory,
        counts_samples=frames.channels == 1,
        channel_names=tuple(channel.channel.name for channel in channels),
        pixel_size_um=micrometres(nd2.voxel_size().x, "um") if is_calibrated else None,
        clock=lru_cache(None)(frames.clock),
        notes=(STOPPED,) * (min(taken) < frames.count("T")),
        no_field=LINE_SCAN if about.heightPx == 1 else "",
    )
    size = about.widthPx, about.heightPx
    return [
        stack(*size, nd2.dtype, partial(frames.plane, p), t=taken[p], well=well, site=site)
        for p, (well, site) in enumerate(_places(nd2, len(taken)))
        if taken[p]
    ]


def _places(nd2: Any, count: int) -> list[Place]:
    loops = (loop for loop in nd2.experiment if loop.type == "XYPosLoop")
    names = [point.name for loop in loops for point in loop.parameters.points]
    return places(names if len(names) == count else [None] * count)
