"""Read OME-Zarr, versions 0.1 to 0.5: an image, a well, a plate, or a converted file's series."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from itertools import count, takewhile
from math import ceil, prod
from pathlib import Path
from typing import Any

import numpy as np

from celltally.errors import InputError
from celltally.formats.images.companions import Companions
from celltally.formats.images.stacks import (
    DAMAGED,
    INCOMPLETE,
    Pixels,
    Stack,
    check_field_count,
    check_size,
    check_stack,
    steady,
)
from celltally.formats.images.units import micrometres, seconds
from celltally.formats.images.zarr_folders import zarr_files
from celltally.formats.wells import parse_well, well_at

NOT_INSTALLED = "OME-Zarr needs an extra. Install it with: pip install 'celltally[zarr]'"
# Zarr 2 lets a file name any codec, and one of them is pickle, which runs the file's code.
CODECS = {"blosc", "zlib", "gzip", "zstd", "lz4", "bz2", "lzma", "delta", "shuffle"}
LEAST_STORED = 0.01  # of the chunks. Writers leave out blank ones, but a picture is not all blank.


@contextmanager
def open_stacks(path: Path, _companions: Companions) -> Iterator[list[Stack]]:
    try:
        import zarr
    except ImportError as error:
        raise InputError(NOT_INSTALLED) from error
    root = zarr.open(zarr.storage.LocalStore(path, read_only=True), mode="r")
    if not (stacks := _stacks(root, path)):
        raise InputError("This Zarr folder has no OME description, so its axes are unknown.")
    yield stacks


def _about(group: Any) -> Any:
    return group.attrs.get("ome") or dict(group.attrs)


def _stacks(group: Any, store: Path) -> list[Stack]:
    about = _about(group)
    if "plate" in about:
        check_field_count(len(wells := about["plate"]["wells"]))
        return [stack for well in wells for stack in _well(group, well, store)]
    if "well" in about:
        return [_image(group[image["path"]], store) for image in about["well"]["images"]]
    if "multiscales" in about:
        return [_image(group, store)]
    series = takewhile(group.__contains__, map(str, count()))
    return (
        [_image(group[name], store) for name in series] if "bioformats2raw.layout" in about else []
    )


def _well(plate: Any, listed: dict[str, Any], store: Path) -> list[Stack]:
    if listed["path"] not in plate:
        raise InputError(f"The plate is incomplete: the well {listed['path'][:20]!r} is missing.")
    well = parse_well(listed["path"]) or well_at(listed["rowIndex"] + 1, listed["columnIndex"] + 1)
    stacks = _stacks(plate[listed["path"]], store)
    return [replace(s, well=well, site=n, is_plate=True) for n, s in enumerate(stacks, start=1)]


def _image(group: Any, store: Path) -> Stack:
    about = _about(group)
    pyramid = about["multiscales"][0]
    array = group[pyramid["datasets"][0]["path"]]  # the first level is the largest
    axes = [{"name": a} if isinstance(a, str) else a for a in pyramid.get("axes", "tczyx")]
    roles = [{"time": "t", "channel": "c"}.get(a.get("type", ""), a["name"].lower()) for a in axes]
    if not {"y", "x"} <= set(roles) <= set("tczyx") or len(set(roles)) != array.ndim:
        raise InputError("The image's axes are not time, channel, z, y and x.")
    sizes = dict(zip(roles, array.shape, strict=True))
    steps = {r: (s, a.get("unit")) for r, s, a in zip(roles, _scale(pyramid), axes, strict=False)}
    check_once = cache(partial(_check_chunks, array, store))

    def plane(time: int, z: int, channel: int) -> Pixels:
        check_once()
        index = {"t": time, "z": z, "c": channel}
        pixels = np.asarray(array[tuple(index.get(role, slice(None)) for role in roles)])
        return (pixels if roles.index("y") < roles.index("x") else pixels.T)[None]

    stack = Stack(
        sizes["x"],
        sizes["y"],
        array.dtype,
        plane,
        channels=sizes.get("c", 1),
        z=sizes.get("z", 1),
        t=sizes.get("t", 1),
        bits=array.dtype.itemsize * 8,
        channel_names=tuple(c.get("label", "") for c in about.get("omero", {}).get("channels", ())),
        pixel_size_um=micrometres(*steps.get("x", (None, None))),
        clock=steady(seconds(*steps.get("t", (None, None)))),
    )
    check_stack(stack)
    _check_codecs(array)
    return replace(stack, notes=_absent_chunks(array, store))


def _scale(pyramid: dict[str, Any]) -> list[float]:
    """The first level's scale, times that of the whole pyramid."""
    parts = (pyramid["datasets"][0], pyramid)
    steps = [step for part in parts for step in part.get("coordinateTransformations") or ()]
    scales = [step["scale"] for step in steps if "scale" in step]
    return [prod(factors) for factors in zip(*scales, strict=True)]


def _check_codecs(array: Any) -> None:
    check_size(1, 1, 1, prod(array.chunks) * array.dtype.itemsize)
    if array.metadata.zarr_format == 2:
        for codec in (*array.filters, *array.compressors):
            if codec.codec_id not in CODECS:
                raise InputError(f"The compression {codec.codec_id!r} is not supported.")


def _chunk_files(array: Any, store: Path) -> list[Path]:
    return [path for path in zarr_files(store / array.path) if path.name[-1].isdecimal()]


def _check_chunks(array: Any, store: Path) -> None:
    """Blosc reads past the end of a chunk that is cut short. Zarr takes an empty shard as blank."""
    is_blosc = not array.shards and any("Blosc" in type(c).__name__ for c in array.compressors)
    for path in _chunk_files(array, store):
        if path.stat().st_size < (_blosc_length(path) if is_blosc else 1):
            raise InputError(DAMAGED)


def _blosc_length(path: Path) -> int:
    with path.open("rb") as file:
        return int(struct.unpack("<12xI", file.read(16))[0])


def _absent_chunks(array: Any, store: Path) -> tuple[str, ...]:
    """Zarr reads an absent chunk as blank, whether it was blank or was lost in copying."""
    sides = zip(array.shape, array.shards or array.chunks, strict=True)
    needed = prod(ceil(side / chunk) for side, chunk in sides)
    stored = len(_chunk_files(array, store))
    if stored < needed * LEAST_STORED:
        raise InputError(INCOMPLETE)
    note = "Some chunks are not stored, and were read as blank. Check that the copy is complete."
    return (note,) * (stored < needed)
