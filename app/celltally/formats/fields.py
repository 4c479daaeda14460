"""From paths to pictures: find the files, group them into fields, and read each field."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain

import numpy as np

from celltally.errors import InputError
from celltally.formats.folders import SourceFile, find_files
from celltally.formats.grouping import FieldFiles, Grouping, group_fields
from celltally.formats.images import Picture, is_read_elsewhere, read_pictures
from celltally.formats.opening import opened
from celltally.formats.stacks import Pixels, check_size

__all__ = [
    "FieldFiles",
    "Grouping",
    "SourceFile",
    "field_digest",
    "find_files",
    "group_fields",
    "read_field",
]


def read_field(field: FieldFiles) -> Iterator[Picture]:
    """The field's pictures, with its files joined as channels. Errors name the file at fault."""
    field = _without_ome_parts(field) if len(field.files) > 1 else field
    readers = [_pictures(file) for file in field.files]
    if len(readers) > 1:
        return iter(lambda: _next_joined(field, readers), None)
    return chain(*readers)


def field_digest(field: FieldFiles) -> str:
    """SHA-256 over the bytes of the field's files, in order. Errors name the file at fault."""
    digest = hashlib.sha256()
    for file in field.files:
        with _naming(file), opened(file.path) as stream:
            while block := stream.read(2**20):
                digest.update(block)
    return digest.hexdigest()


@contextmanager
def _naming(file: SourceFile) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise type(error)(f"{file.name}: {error}") from error


def _pictures(file: SourceFile) -> Iterator[Picture]:
    with _naming(file):
        yield from read_pictures(file.path)


def _without_ome_parts(field: FieldFiles) -> FieldFiles:
    """Files that an OME description joins already must not be joined again by name."""
    kept = []
    for file, name in zip(field.files, field.channel_names, strict=True):
        with _naming(file):
            if not is_read_elsewhere(file.path):
                kept.append((file, name))
    return replace(field, files=tuple(f for f, _ in kept), channel_names=tuple(n for _, n in kept))


def _next_joined(field: FieldFiles, readers: Sequence[Iterator[Picture]]) -> Picture | None:
    """Take one picture from each file, holding no more than one plane per channel."""
    channels: dict[str, Picture] = {}
    first = next(readers[0], None)
    for number, (file, name) in enumerate(zip(field.files, field.channel_names, strict=True)):
        picture = next(readers[number], None) if number else first
        with _naming(file):
            _check_alike(picture, first, field)
            if picture is not None:
                channels[name] = _with_plane(channels.get(name), _as_channel(picture))
    return _joined(channels, field) if channels else None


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
    note = "A channel saved in colour was read as the brightest of its red, green and blue."
    pixels: Pixels = picture.pixels.max(axis=0, keepdims=True)
    return replace(picture, pixels=pixels, channel_names=("1",), notes=(*picture.notes, note))


def _with_plane(so_far: Picture | None, plane: Picture) -> Picture:
    return replace(so_far, pixels=np.maximum(so_far.pixels, plane.pixels)) if so_far else plane


def _joined(channels: dict[str, Picture], field: FieldFiles) -> Picture:
    pictures = list(channels.values())
    notes = [note for picture in pictures for note in picture.notes]
    if len(channels) < len(field.files):
        notes.append("Z planes in separate files were merged by maximum projection.")
    return replace(
        pictures[0],
        pixels=np.concatenate([picture.pixels for picture in pictures]),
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
