"""Decode image files into the data folder."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any, BinaryIO

from celltally.errors import InputError
from celltally.formats.folders.fields import FieldFiles, field_digest, placed, read_field
from celltally.formats.folders.names import Time
from celltally.formats.images.depth import ZChoice
from celltally.formats.images.pictures import Picture
from celltally.imaging.quality import measure_quality
from celltally.imaging.segmentation.survey import survey
from celltally.storage.folder import DataFolder, new_key
from celltally.storage.links import Link, LinkedFile
from celltally.storage.pixels import StoredPixels, append_pixels, linked_pixels


@dataclass(frozen=True)
class Reading:
    one_cell: bool
    z: ZChoice
    in_place: bool


@dataclass(frozen=True)
class ReadImage:
    source: FieldFiles
    digest: str
    part: str
    time: Time
    pixels: StoredPixels
    channels: tuple[str, ...]
    colour: bool
    pixel_size_um: float | None
    survey: dict[str, Any]
    quality: dict[str, Any]
    notes: tuple[str, ...]


@dataclass
class ReadBatch:
    images: list[ReadImage] = field(default_factory=list)
    failures: list[tuple[str, str]] = field(default_factory=list)  # name, cause
    duplicates: list[str] = field(default_factory=list)
    companions: list[str] = field(default_factory=list)  # read as part of another file


def read_fields(
    folder: DataFolder, how: Reading, fields: Sequence[tuple[FieldFiles, Collection[str]]]
) -> ReadBatch:
    """Each field comes with the digests that the project already holds under its file's name."""
    batch, key = ReadBatch(), new_key()
    with folder.new_file("pixels", key) as file:
        for source, known in fields:
            start = file.tell()
            try:
                if (digest := field_digest(source)) in known:
                    batch.duplicates.append(source.name)
                elif images := _store(source, digest, how, file, key):
                    batch.images += images
                else:
                    batch.companions.append(source.name)
            except InputError as error:
                batch.failures.append((source.name, str(error).removeprefix(f"{source.name}: ")))
                file.truncate(file.seek(start))
    if how.in_place or not batch.images:
        folder.remove("pixels", key)
    return batch


def _store(
    source: FieldFiles, digest: str, how: Reading, file: BinaryIO, key: str
) -> list[ReadImage]:
    files = tuple(map(LinkedFile.of, source.files)) if how.in_place else ()

    def stored(picture: Picture) -> StoredPixels:
        link = Link(files, source.channel_names, (picture.position, picture.time), how.z)
        pixels = picture.pixels
        return linked_pixels(link, pixels) if how.in_place else append_pixels(file, key, pixels)

    return [
        ReadImage(
            source=placed(source, picture),
            digest=digest,
            part=picture.part,
            time=_time(source, picture),
            pixels=stored(picture),
            channels=_channels(source, picture),
            colour=picture.colour,
            pixel_size_um=source.pixel_size_um or picture.pixel_size_um,
            survey=survey(picture.pixels, picture.colour, how.one_cell),
            quality={} if how.one_cell else measure_quality(picture.pixels, picture.colour),
            notes=picture.notes,
        )
        for picture in read_field(source, how.z)
    ]


def _time(source: FieldFiles, picture: Picture) -> Time:
    """Time points inside a file go before what its name says."""
    return Time(picture.time - 1, seconds=picture.seconds) if "t" in picture.part else source.time


def _channels(source: FieldFiles, picture: Picture) -> tuple[str, ...]:
    fits = source.indexed and len(source.channels) == len(picture.pixels) and not picture.colour
    return source.channels if fits else picture.channel_names
