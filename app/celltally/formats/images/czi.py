"""Read Zeiss CZI: scenes are positions, and the tiles of a scene are put together."""

import struct
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from math import prod
from pathlib import Path
from typing import Any, BinaryIO
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np
from czifile import CziFile

from celltally import limits
from celltally.errors import InputError
from celltally.formats.images.companions import Companions
from celltally.formats.images.czi_blocks import Block, Box, decode, list_blocks
from celltally.formats.images.positions import numbered, places
from celltally.formats.images.stacks import (
    DAMAGED,
    INCOMPLETE,
    LINE_SCAN,
    STOPPED,
    Clock,
    Pixels,
    Stack,
    check_field_count,
    check_size,
    steady,
)
from celltally.formats.images.units import micrometres, seconds

POSITIONS = "SBVRI"  # scene, block, view, rotation, illumination
DIMENSIONS = "Metadata/Information/Image/Dimensions/"
PIECE = 4096  # pixels a side, of a mosaic that is too large for one field
LEAST_COVER = 0.25  # tiles that fill less of their scene are scattered fields
Planes = dict[tuple[int, int], dict[int, list[Block]]]  # (time, channel) -> z -> tiles


@contextmanager
def open_stacks(path: Path, _companions: Companions) -> Iterator[list[Stack]]:
    with path.open("rb") as file:
        listed = _listed_blocks(file)
    with CziFile(str(path)) as czi:
        blocks = list_blocks(czi)
        if len(blocks) != listed or any(entry.file_part for entry in czi.subblock_directory):
            raise InputError("A CZI in several files is not supported. Save it as one file.")
        about = ElementTree.fromstring(czi.metadata()) if czi.header.metadata_position else None
        yield _stacks(_full_size(blocks), Element("") if about is None else about)


def _listed_blocks(file: BinaryIO) -> int:
    """Without its directory, czifile would take the blocks that it can find for the whole file."""
    file.seek(84)
    directory, metadata = struct.unpack("<qq", file.read(16))
    for start, name in ((metadata, b"ZISRAWMETADATA"), (directory, b"ZISRAWDIRECTORY")):
        file.seek(start)
        if not (file.read(32).startswith(name) or (start, name) == (0, b"ZISRAWMETADATA")):
            raise InputError(DAMAGED)
    return int.from_bytes(file.read(4), "little")


def _full_size(blocks: list[Block]) -> list[Block]:
    """Leave out pyramid levels. Later tiles lie on top."""
    full = [block for block in blocks if block.stored == block.box.shape]
    if not full:
        raise InputError("This CZI holds only resampled pictures. Export it as OME-TIFF.")
    for block in full:
        check_size(block.samples, *block.stored, block.dtype.itemsize)
        if block.planes != 1 and min(block.stored) > 1:
            raise InputError("This CZI stores several planes as one block. Export it as OME-TIFF.")
    return sorted(full, key=lambda block: block.at("M"))


def _stacks(blocks: list[Block], about: Element) -> list[Stack]:
    grouped = defaultdict(list)
    for block in blocks:
        grouped[tuple(map(block.at, POSITIONS))].append(block)
    scenes = [grouped[key] for key in sorted(grouped)]
    named = places([_well_name(about, scene[0].at("S")) for scene in scenes])
    found = [
        (stack, well)
        for scene, (well, _) in zip(scenes, named, strict=True)
        for stack in _scene(scene, about)
    ]
    sites = numbered([well for _, well in found])
    return [replace(s, well=w, site=n) for (s, _), (w, n) in zip(found, sites, strict=True)]


def _scene(blocks: list[Block], about: Element) -> list[Stack]:
    planes: Planes = defaultdict(lambda: defaultdict(list))
    for block in blocks:
        planes[block.at("T"), block.at("C")][block.at("Z")].append(block)
    times, depths, channels = (sorted({block.at(axis) for block in blocks}) for axis in "TZC")
    is_stopped = len(times) > 1 and _count(planes, times[-1]) < _count(planes, times[-2])
    times = times[:-1] if is_stopped else times
    # A channel may be taken in one plane only.
    if any(len(planes.get((t, c), ())) not in (1, len(depths)) for t in times for c in channels):
        raise InputError(INCOMPLETE)
    windows, notes = _windows(next(iter(planes[times[0], channels[0]].values())), blocks)
    samples = min(max(block.samples for block in blocks), 3)
    dtype = np.result_type(*{block.dtype for block in blocks})
    if (phases := len({block.at("H") for block in blocks})) > 1:
        notes.append(f"The {phases} raw phases were averaged. Processed images are sharper.")

    def plane(window: Box, time: int, z: int, channel: int) -> Pixels:
        by_depth = planes[times[time], channels[channel]]
        tiles = by_depth.get(depths[z]) or next(iter(by_depth.values()))
        return _averaged(tiles, window, samples, dtype)

    stack = partial(
        Stack,
        channels=len(channels),
        samples=samples,
        z=len(depths),
        t=len(times),
        model="rgb" if samples == 3 else "grey",
        bits=dtype.itemsize * 8,
        counts_samples=False,
        channel_names=_channel_names(about, channels),
        pixel_size_um=micrometres(about.findtext("Metadata/Scaling/*/*[@Id='X']/Value"), "m"),
        clock=_clock(about, times),
        notes=(*notes, *[STOPPED] * is_stopped),
        no_field=LINE_SCAN if min(blocks[0].stored) == 1 else "",
    )
    return [stack(box.shape[1], box.shape[0], dtype, partial(plane, box)) for box in windows]


def _count(planes: Planes, time: int) -> int:
    at_time = (by_depth for (its_time, _), by_depth in planes.items() if its_time == time)
    return sum(len(tiles) for by_depth in at_time for tiles in by_depth.values())


def _windows(first_plane: list[Block], blocks: list[Block]) -> tuple[list[Box], list[str]]:
    """The parts of a scene that become fields."""
    tiles = list(dict.fromkeys(block.box for block in first_plane))
    tops, lefts, bottoms, rights = zip(*(block.box for block in blocks), strict=True)
    whole = Box(min(tops), min(lefts), max(bottoms), max(rights))
    if len(tiles) == 1:
        if prod(tiles[0].shape) < LEAST_COVER * prod(whole.shape):
            raise InputError("The file's planes do not lie above one another. It may be damaged.")
        return [whole], []
    if sum(prod(tile.shape) for tile in tiles) < LEAST_COVER * prod(whole.shape):
        return tiles, ["Tiles that lie far apart became a field each."]
    if prod(whole.shape) <= limits.FIELD_PIXELS:
        return [whole], ["Tiles were put together as the file places them."]
    return _pieces(whole, tiles), [f"The mosaic was cut into fields of {PIECE:,} pixels a side."]


def _pieces(whole: Box, tiles: list[Box]) -> list[Box]:
    check_field_count(prod(side // PIECE + 1 for side in whole.shape))
    pieces = [
        Box(top, left, min(top + PIECE, whole.bottom), min(left + PIECE, whole.right))
        for top in range(whole.top, whole.bottom, PIECE)
        for left in range(whole.left, whole.right, PIECE)
    ]
    return [piece for piece in pieces if any(_shared(piece, tile) for tile in tiles)]


def _shared(one: Box, other: Box) -> Box | None:
    box = Box(*map(max, one[:2], other[:2]), *map(min, one[2:], other[2:]))
    return box if min(box.shape) > 0 else None


def _averaged(tiles: list[Block], window: Box, samples: int, dtype: np.dtype[Any]) -> Pixels:
    """The mean of Apotome's or Airyscan's raw phases is the ordinary picture."""
    phases = [[t for t in tiles if t.at("H") == h] for h in sorted({t.at("H") for t in tiles})]
    if len(phases) == 1:
        return _painted(tiles, window, samples, dtype)
    total = sum(_painted(phase, window, samples, np.dtype("float32")) for phase in phases)
    return np.asarray(total / len(phases) + 0.5 * (dtype.kind != "f")).astype(dtype)


def _painted(tiles: list[Block], window: Box, samples: int, dtype: np.dtype[Any]) -> Pixels:
    canvas = np.zeros((samples, *window.shape), dtype)
    for tile in tiles:
        if box := _shared(tile.box, window):
            canvas[_slices(box, window)] = decode(tile)[_slices(box, tile.box)]
    return canvas


def _slices(part: Box, within: Box) -> tuple[slice, ...]:
    rows = slice(part.top - within.top, part.bottom - within.top)
    return slice(None), rows, slice(part.left - within.left, part.right - within.left)


def _channel_names(about: Element, channels: Sequence[int]) -> tuple[str, ...]:
    listed = about.findall(DIMENSIONS + "Channels/Channel")
    names = [channel.get("Name") or channel.findtext("Fluor", "") for channel in listed]
    return tuple(names[channel] for channel in channels if 0 <= channel < len(names))


def _well_name(about: Element, index: int) -> str | None:
    scene = about.find(f"{DIMENSIONS}S/Scenes/Scene[@Index='{index}']")
    if scene is None:
        return None
    shape = scene.find("Shape[@Name]")
    return scene.findtext("ArrayName") or scene.get("Name") if shape is None else shape.get("Name")


def _clock(about: Element, times: Sequence[int]) -> Clock:
    offsets = about.findtext(DIMENSIONS + "T/Positions/List/Offsets", "").split()
    if 0 <= times[0] <= times[-1] < len(offsets):
        return lambda time: seconds(offsets[times[time]], "s")
    return steady(seconds(about.findtext(DIMENSIONS + "T/Positions/Interval/Increment"), "s"))
