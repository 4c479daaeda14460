"""From paths to pictures: find the files, group them into fields, and read each field."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from celltally.errors import InputError
from celltally.formats.folders.folder_names import plate_folder
from celltally.formats.folders.grouping import FieldFiles, Grouping, group_fields
from celltally.formats.folders.listing import SourceFile, find_files
from celltally.formats.images.depth import ZChoice, chosen_plane, flattened, z_note
from celltally.formats.images.pictures import (
    IN_COLOUR,
    Picture,
    inspect_file,
    is_read_elsewhere,
    read_pictures,
)
from celltally.formats.images.stacks import Pixels, check_size
from celltally.formats.images.zarr_folders import is_zarr, zarr_files
from celltally.formats.opening import opened

__all__ = [
    "FieldFiles",
    "Grouping",
    "SourceFile",
    "field_digest",
    "find_files",
    "group_fields",
    "inspect_source",
    "placed",
    "read_field",
    "with_companions",
]
_IN_PARTS = re.compile(r"(?i)\.(oif|ome\.\w+)$")
Readers = dict[str, list[tuple[SourceFile, Iterator[Picture]]]]  # for each channel, by z


def read_field(
    field: FieldFiles, z: ZChoice = "max", only: tuple[int, int] | None = None
) -> Iterator[Picture]:
    """The field's pictures, with its files joined as channels. Errors name the file at fault."""
    field = _without_ome_parts(field) if len(field.files) > 1 else field
    if len(field.files) < 2:
        return chain(*(_pictures(file, z, only) for file in field.files))
    readers: Readers = {}
    for file, name in zip(field.files, field.channel_names, strict=True):
        readers.setdefault(name, []).append((file, _pictures(file, z, only)))
    depth = max(map(len, readers.values()))
    notes = (z_note(depth, z, " in separate files"),) * (depth > 1)
    if isinstance(z, int):
        readers = {name: [by_z[chosen_plane(len(by_z), z)]] for name, by_z in readers.items()}
    return iter(lambda: _next_joined(field, readers, z, notes), None)


def inspect_source(path: Path) -> dict[str, Any]:
    """What a file holds, with what an imager's index beside it adds."""
    facts = inspect_file(path)
    for field in group_fields([SourceFile(path.absolute(), path.name)]).fields:
        if field.indexed and len(field.channels) == facts["channels"]:
            facts["channel_names"] = list(field.channels)
        facts["pixel_size_um"] = field.pixel_size_um or facts["pixel_size_um"]
    return facts


def placed(field: FieldFiles, picture: Picture) -> FieldFiles:
    """The field with the well and site that the file itself gives this picture."""
    if picture.well is None:
        return replace(field, site=field.site if field.site is not None else picture.site)
    file = PurePosixPath(field.name)
    own = re.sub(r"(?i)(\.ome)?\.\w+$", "", field.name)
    plate = own if picture.is_plate else field.plate or plate_folder(str(file.parent).strip("."))
    return replace(field, plate=plate or None, well=picture.well, site=picture.site)


def with_companions(uploaded: Sequence[SourceFile]) -> list[SourceFile]:
    """Uploads are stored under other names, so tell those that name other files where they are."""
    folders: dict[str, dict[str, Path]] = defaultdict(dict)
    for file in uploaded:
        folder, name = _split(file.name)
        folders[folder][name] = file.path
    return [
        replace(file, uploads=folders[_split(file.name)[0]])
        if _IN_PARTS.search(file.name)
        else file
        for file in uploaded
    ]


def _split(name: str) -> tuple[str, str]:
    """An OIF's planes count as lying beside it."""
    cut = name.rfind("/", 0, name.find(".oif.files/") if ".oif.files/" in name else None) + 1
    return name[:cut], name[cut:]


def field_digest(field: FieldFiles) -> str:
    """SHA-256 over the bytes of the field's files, in order. Errors name the file at fault."""
    digest = hashlib.sha256()
    for file in field.files:
        with _naming(file):
            for path in zarr_files(file.path) if is_zarr(file.path) else [file.path]:
                with opened(path) as stream:
                    while block := stream.read(2**20):
                        digest.update(block)
    return digest.hexdigest()


@contextmanager
def _naming(file: SourceFile) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise type(error)(f"{file.name}: {error}") from error


def _pictures(file: SourceFile, z: ZChoice, only: tuple[int, int] | None) -> Iterator[Picture]:
    with _naming(file):
        yield from read_pictures(file.path, z, file.uploads, only)


def _without_ome_parts(field: FieldFiles) -> FieldFiles:
    """Files that an OME description joins already must not be joined again by name."""
    kept = []
    for file, name in zip(field.files, field.channel_names, strict=True):
        with _naming(file):
            if not is_read_elsewhere(file.path, file.uploads):
                kept.append((file, name))
    return replace(field, files=tuple(f for f, _ in kept), channel_names=tuple(n for _, n in kept))


def _next_joined(
    field: FieldFiles, readers: Readers, z: ZChoice, notes: tuple[str, ...]
) -> Picture | None:
    """Take one picture from each file, holding no more than one z plane of each channel."""
    (_, leader), *_ = next(iter(readers.values()))
    first = next(leader, None)
    channels: dict[str, Picture] = {}

    def plane(depth: int) -> Pixels:
        for name, by_z in readers.items():
            for file, reader in by_z[depth : depth + 1]:  # a channel may have one plane only
                picture = first if reader is leader else next(reader, None)
                with _naming(file):
                    _check_alike(picture, first, field)
                channels.update({name: _as_channel(picture)} if picture else {})
        return np.concatenate([c.pixels for c in channels.values()]) if first else np.empty(0)

    pixels = flattened(max(map(len, readers.values())) if first else 1, plane, z)
    return _joined(channels, pixels, notes) if first else None


def _check_alike(picture: Picture | None, first: Picture | None, field: FieldFiles) -> None:
    if (picture and picture.part) != (first and first.part):
        raise InputError(f"Its positions or time points differ from those of {field.name}.")
    if picture is None or first is None:
        return
    height, width = picture.pixels.shape[1:]
    if (height, width) != first.pixels.shape[1:]:
        size = " × ".join(map(str, first.pixels.shape[:0:-1]))
        raise InputError(f"It is {width} × {height} pixels, but {field.name} is {size}.")
    check_size(len(set(field.channel_names)), height, width, picture.pixels.itemsize)


def _as_channel(picture: Picture) -> Picture:
    if not picture.colour:
        return picture
    pixels: Pixels = picture.pixels.max(axis=0, keepdims=True)
    return replace(picture, pixels=pixels, channel_names=("1",), notes=(*picture.notes, IN_COLOUR))


def _joined(channels: dict[str, Picture], pixels: Pixels, own_notes: tuple[str, ...]) -> Picture:
    pictures = list(channels.values())
    notes = [*(note for picture in pictures for note in picture.notes), *own_notes]
    return replace(
        pictures[0],
        pixels=pixels,
        channel_names=_channel_names(channels),
        colour=False,
        notes=tuple(dict.fromkeys(notes)),
    )


def _channel_names(channels: dict[str, Picture]) -> tuple[str, ...]:
    """The names in the files' names, unless those are mere numbers and the files know better."""
    stated = tuple(name for picture in channels.values() for name in picture.channel_names)
    is_numbered = all(re.fullmatch(r"[a-zA-Z]{0,2}\d\d?", name) for name in channels)
    is_telling = len(set(stated)) == len(stated) and not any(map(str.isdecimal, stated))
    if is_numbered and is_telling:
        return stated
    return tuple(
        name if len(picture.pixels) == 1 else f"{name} {own}"
        for name, picture in channels.items()
        for own in picture.channel_names
    )
