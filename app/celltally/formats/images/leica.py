"""Read Leica LIF: a tree of images, each a block of bytes with a step for every axis."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import product
from math import prod
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

import numpy as np
from liffile import LifFile

from celltally import limits
from celltally.errors import InputError
from celltally.formats.images.companions import Companions
from celltally.formats.images.positions import places
from celltally.formats.images.stacks import (
    DAMAGED,
    LINE_SCAN,
    SPECTRAL,
    Pixels,
    Stack,
    check_field_count,
    check_size,
    steady,
)
from celltally.formats.images.units import micrometres, seconds

X, Y, Z, T, EMISSION, EXCITATION, TILE = 1, 2, 3, 4, 5, 9, 10  # Leica's numbers for the axes
DESCRIPTION = "Data/Image/ImageDescription/"
MERGED = re.compile(r"(.+?)[ _]Merg(?:ed|ing)[ _]?\d*")
LEAST_KEPT = 0.5  # of a tile's side; tiles that overlap by more lie on no grid
TRIMMED = "The tiles overlap, so each was trimmed to the middle {:.0%} of its width and height."
UNPLACED = (
    "Its tiles lie on top of each other, or their places are not recorded, so cells could count "
    "twice. Merge the tiles in LAS X."
)


class _Axis(NamedTuple):
    length: int = 1
    step: int = 0  # bytes
    spacing: float | None = None
    unit: str = ""


@contextmanager
def open_stacks(path: Path, _companions: Companions) -> Iterator[list[Stack]]:
    with path.open("rb") as file, LifFile(file) as lif:
        images: dict[tuple[str, int], list[Stack]] = {}
        for number, (name, element) in enumerate(_images(lif.xml_element.findall("Element")[0])):
            images[name, number] = _stacks(lif, element)
            check_field_count(number + len(images[name, number]))
        yield _placed(_once_each(images))


def _images(folder: Element, prefix: str = "") -> Iterator[tuple[str, Element]]:
    """liffile's own list, for Python 3.11, keeps only one of the images that share a name."""
    for element in folder.iterfind("Children/Element"):
        name = prefix + element.get("Name", "")
        if element.find("Data/Image") is not None and element.find("Memory[@Size='0']") is None:
            yield name, element
        if element.find("Data/SingleMoleculeDetection") is None:  # below it lie lifetime maps
            yield from _images(element, f"{name}/")


def _once_each(images: dict[tuple[str, int], list[Stack]]) -> list[tuple[str, Stack]]:
    """LAS X keeps a tile scan beside its merged copy. The copy is read, if it is not too large."""
    tiled = {name for (name, _), stacks in images.items() if len(stacks) > 1}
    merged = {}
    for (name, _), stacks in images.items():
        if (match := MERGED.fullmatch(name)) and match[1] in tiled:
            fits = stacks[0].width * stacks[0].height <= limits.FIELD_PIXELS
            merged[match[1] if fits else name] = "It is in the file both as tiles and merged."
    return [
        (name, replace(stack, name=name, no_field=stack.no_field or merged.get(name, "")))
        for (name, _), stacks in images.items()
        for stack in stacks
    ]


def _placed(named: list[tuple[str, Stack]]) -> list[Stack]:
    """On a plate, the images lie in folders such as `TileScan 1/B/2/`."""
    names = [re.sub(r"^(.*?/)?(?=[A-Z]/?\d)", "", name) for name, s in named if not s.no_field]
    found = iter(places(names))
    return [s if s.no_field else _in_well(s, *next(found)) for _, s in named]


def _in_well(stack: Stack, well: str | None, site: int | None) -> Stack:
    return replace(stack, well=well, site=site)


def _stacks(lif: Any, image: Element) -> list[Stack]:
    axes = _axes(image)
    across, down = [*axes, 0, 0][:2]  # the two with the smallest steps make up the plane
    x, y = axes.pop(across, _Axis()), axes.pop(down, _Axis())
    z, t = axes.pop(Z, _Axis()), axes.pop(T, _Axis())
    kept = _share_kept(image, {across: x, down: y}, axes[TILE].length) if TILE in axes else 1
    no_field = _why_no_field((across, down), axes) or UNPLACED * (kept < LEAST_KEPT)
    (x, left), (y, top) = _middle(x, kept), _middle(y, kept)
    channels = image.findall(DESCRIPTION + "Channels/ChannelDescription")
    starts, dtype = _channel_starts(channels), np.result_type(*map(_dtype, channels))
    block = lif.memory_blocks[image.findall("Memory")[0].get("MemoryBlockID")]
    if block.offset + block.size > os.fstat(lif.filehandle.fileno()).st_size:
        raise InputError(DAMAGED)

    def plane(position: int, time: int, depth: int, channel: int) -> Pixels:
        start = position + top + left + time * t.step + depth * z.step
        samples = [_read(lif, block, start + at, kind, y, x) for at, kind in starts[channel]]
        return np.stack(samples, dtype=dtype)

    stack = partial(
        Stack,
        channels=len(starts),
        samples=len(starts[0]),
        z=z.length,
        t=t.length,
        model="rgb" if len(starts[0]) == 3 else "grey",
        bits=dtype.itemsize * 8,
        channel_names=tuple(map(_dye, channels)),
        pixel_size_um=micrometres(x.spacing, x.unit),
        clock=steady(seconds(t.spacing, t.unit)),
        notes=(TRIMMED.format(kept),) * (kept < 1),
        no_field=no_field,
    )
    positions = [0] if no_field else _position_starts(list(axes.values()))
    return [stack(x.length, y.length, dtype, partial(plane, start)) for start in positions]


def _axes(image: Element) -> dict[int, _Axis]:
    axes = {}
    for axis in image.iterfind(DESCRIPTION + "Dimensions/DimensionDescription"):
        if (count := int(axis.attrib["NumberOfElements"])) != 1:
            spacing = abs(float(axis.get("Length", 0))) / (count - 1)
            step, unit = int(axis.attrib["BytesInc"]), axis.get("Unit", "")
            axes[int(axis.attrib["DimID"])] = _Axis(count, step, spacing, unit)
    return dict(sorted(axes.items(), key=lambda item: item[1].step))


def _share_kept(image: Element, plane: dict[int, _Axis], tiles: int) -> float:
    """Of each tile's sides, for no two to overlap. Their middles abut whichever way the stage runs.

    0 if the file does not say where they lie.
    """
    from scipy.spatial import KDTree  # slow to import

    scan = image.find("Data/Image/Attachment[@Name='TileScanInfo']")
    sides = [_metres(plane.get(axis, _Axis())) for axis in (X, Y)]
    if scan is None or len(scan.findall("Tile[@PosX][@PosY]")) != tiles or not all(sides):
        return 0
    along = ("PosY", "PosX") if scan.get("SwapXY") == "1" else ("PosX", "PosY")
    places = np.array([[float(t.attrib[a]) for a in along] for t in scan.iterfind("Tile")]) / sides
    apart, _ = KDTree(places).query(places, k=2, p=np.inf)
    return min(round(float(apart[:, 1].min()), 6), 1)


def _metres(axis: _Axis) -> float:
    return axis.length * (micrometres(axis.spacing, axis.unit) or 0) / 1e6


def _middle(axis: _Axis, share: float) -> tuple[_Axis, int]:
    """That share of the axis, and the bytes before it."""
    length = max(round(share * axis.length), 1) if share >= LEAST_KEPT else axis.length
    return axis._replace(length=length), (axis.length - length) // 2 * axis.step


def _why_no_field(plane: tuple[int, int], others: dict[int, _Axis]) -> str:
    if Z in plane:
        return (
            "It is an XZ scan, a cut through the sample's depth, with no plane to count cells in."
        )
    if set(plane) != {X, Y}:
        return LINE_SCAN
    return SPECTRAL if {EMISSION, EXCITATION} & set(others) else ""


def _position_starts(axes: list[_Axis]) -> list[int]:
    check_field_count(prod(axis.length for axis in axes))
    starts = ([n * axis.step for n in range(axis.length)] for axis in reversed(axes))
    return list(map(sum, product(*starts)))


def _channel_starts(channels: list[Element]) -> list[list[tuple[int, np.dtype[Any]]]]:
    """For each channel, where its samples begin. The tags 1, 2 and 3 mark red, green and blue."""
    tags = [int(channel.get("ChannelTag", 0)) for channel in channels]
    starts = [(int(channel.attrib["BytesInc"]), _dtype(channel)) for channel in channels]
    threes = [range(first, first + 3) for first in range(0, len(tags), 3)]
    if all(sorted(tags[three.start : three.stop]) == [1, 2, 3] for three in threes):
        return [[starts[n] for n in sorted(three, key=tags.__getitem__)] for three in threes]
    return [[start] for start in starts]


def _dtype(channel: Element) -> np.dtype[Any]:
    size = next(size for size in (1, 2, 4, 8) if int(channel.attrib["Resolution"]) <= size * 8)
    return np.dtype(f"<{'f' if channel.get('DataType') == '1' else 'u'}{size}")


def _dye(channel: Element) -> str:
    return channel.findtext("ChannelProperty[Key='DyeName']/Value", "").removeprefix("Leica/")


def _read(lif: Any, block: Any, start: int, dtype: np.dtype[Any], y: _Axis, x: _Axis) -> Pixels:
    span = (y.length - 1) * y.step + (x.length - 1) * x.step + dtype.itemsize
    if min(start, x.step - 1, y.step) < 0 or start + span > block.size:
        raise InputError(DAMAGED)
    check_size(1, 1, 1, span)
    lif.filehandle.seek(block.offset + start)
    data = lif.filehandle.read(span)
    return np.ndarray((y.length, x.length), dtype, data, strides=(y.step, x.step))
