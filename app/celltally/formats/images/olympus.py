"""Read Olympus FluoView files: settings, and a TIFF for each plane.

An OIF file holds the settings, with the planes in a folder beside it. An OIB file holds both.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from functools import partial
from io import FileIO
from math import prod
from pathlib import Path, PurePosixPath
from typing import IO, Any

from oiffile import CompoundFile, SettingsFile
from tifffile import TiffFile

from celltally.errors import InputError
from celltally.formats.images.companions import Companions
from celltally.formats.images.stacks import (
    DAMAGED,
    INCOMPLETE,
    LINE_SCAN,
    SPECTRAL,
    STOPPED,
    Pixels,
    Stack,
    unsupported,
)
from celltally.formats.images.tiff_planes import Planes
from celltally.formats.images.units import micrometres, seconds

Members = Mapping[str, Callable[[], IO[bytes]]]  # by bare name
PLANE = re.compile(r"s_((?:[A-Z]\d{1,9})+)\.tif")  # such as s_C001Z003T002.tif


@contextmanager
def open_stacks(path: Path, companions: Companions) -> Iterator[list[Stack]]:
    with path.open("rb") as file:
        is_oif = file.read(1) == b"\xff"
    if is_oif:
        yield [_stack(SettingsFile(path), _beside(companions))]
    else:
        with closing(_Container(path)) as container:
            yield [_stack(*_inside(container))]


class _Container(CompoundFile):
    """oiffile for Python 3.11 follows a damaged chain of sectors round and round."""

    def __init__(self, path: Path) -> None:
        self._most_reads = self._reads_left = path.stat().st_size // 64
        super().__init__(path)

    def member(self, name: str) -> IO[bytes]:
        self._reads_left = self._most_reads
        stream = self.open_file(name)
        if len(stream.getvalue()) != self.direntry(name).stream_size:
            raise InputError(DAMAGED)
        return stream

    def _sec_read(self, secid: int, /) -> bytes:
        self._spend(self.sec_size // 128)
        return super()._sec_read(secid)

    def _mini_sec_read(self, secid: int, /) -> bytes:
        self._spend(1)
        return super()._mini_sec_read(secid)

    def _spend(self, reads: int) -> None:
        self._reads_left -= reads
        if self._reads_left < 0:
            raise InputError(DAMAGED)


def _beside(companions: Companions) -> Members:
    folder = f"{companions.own_name}.files"
    if not (files := companions.within(folder)):
        raise InputError(f"Its planes are in the folder {folder!r}, which is missing.")
    return {name: partial(FileIO, path) for name, path in files.items()}


def _inside(container: _Container) -> tuple[Any, Members]:
    streams = {PurePosixPath(name).name: name for name in container.files()}
    if "OibInfo.txt" not in streams:
        raise InputError(unsupported("Zeiss ZVI or Microsoft Office"))
    listing = SettingsFile(container.member("OibInfo.txt"))["OibSaveInfo"]
    members = {
        PurePosixPath(name).name: partial(container.member, streams[key])
        for key, name in listing.items()
        if key.startswith("Stream")
    }
    return SettingsFile(container.member(streams[listing["MainFileName"]])), members


def _stack(settings: Any, members: Members) -> Stack:
    names = _plane_names(members)
    times, depths, channels, bands = (sorted({key[n] for key in names}) for n in range(4))
    per_time = prod(map(len, (depths, channels, bands)))
    is_stopped = len(times) > 1 and sum(key[0] == times[-1] for key in names) < per_time
    times = times[:-1] if is_stopped else times
    if sum(key[0] <= times[-1] for key in names) < per_time * len(times) or (
        len(channels) < _planned(settings, "C") or len(depths) < _planned(settings, "Z")
    ):
        raise InputError(INCOMPLETE)
    with members[names[min(names)]]() as file, TiffFile(file) as tiff:
        shape, dtype = tiff.series[0].shape, tiff.series[0].dtype

    def plane(time: int, z: int, channel: int) -> Pixels:
        name = names[times[time], depths[z], channels[channel], bands[0]]
        with members[name]() as file, TiffFile(file) as tiff:
            if tiff.series[0].shape != shape:
                raise InputError(DAMAGED)
            return Planes(tiff.series[0], {}).read(0, 0, 0, 0)

    scale = settings.get("Reference Image Parameter", {})
    return Stack(
        shape[1],
        shape[0],
        dtype,
        plane,
        channels=len(channels),
        z=len(depths),
        t=len(times),
        bits=dtype.itemsize * 8,
        channel_names=tuple(_channel_name(settings, number) for number in channels),
        pixel_size_um=micrometres(scale.get("WidthConvertValue"), scale.get("WidthUnit")),
        clock=lambda t: _time_of(members, names[times[t], depths[0], channels[0], bands[0]]),
        notes=(STOPPED,) * (is_stopped or len(times) < _planned(settings, "T")),
        no_field=LINE_SCAN
        if not _order(settings).startswith("XY")
        else SPECTRAL * (len(bands) > 1),
    )


def _plane_names(members: Members) -> dict[tuple[int, ...], str]:
    """By time, z, channel and spectral band."""
    names = {}
    for match in filter(None, map(PLANE.fullmatch, members)):
        numbers = dict(re.findall(r"([A-Z])(\d+)", match[1]))
        if not set(numbers) <= set("TZCL"):
            raise InputError("This kind of FluoView scan is not supported. Export it as TIFF.")
        names[tuple(int(numbers.get(axis, 1)) for axis in "TZCL")] = match[0]
    return names


def _order(settings: Any) -> str:
    return str(settings["Axis Parameter Common"]["AxisOrder"])


def _planned(settings: Any, axis: str) -> int:
    """Of an XZ or XT scan, that axis lies within the planes."""
    about = settings.get(f"Axis {'XYCZT'.index(axis)} Parameters Common", {})
    return int(about.get("MaxSize", 0)) if axis in _order(settings)[2:] else 0


def _channel_name(settings: Any, number: int) -> str:
    return str(settings.get(f"Channel {number} Parameters", {}).get("CH Name", ""))


def _time_of(members: Members, plane: str) -> float | None:
    properties = members.get(plane.replace(".tif", ".pty"))
    about = SettingsFile(properties()).get("Axis 4 Parameters", {}) if properties else {}
    return seconds(about.get("AbsPositionValue"), about.get("AbsPositionUnitName", "ms"))
