"""Decode image files into the data folder."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any, BinaryIO

from celltally.errors import InputError
from celltally.formats.fields import FieldFiles, field_digest, read_field
from celltally.imaging.quality import measure_quality
from celltally.imaging.segmentation.survey import survey
from celltally.storage.folder import DataFolder, new_key
from celltally.storage.pixels import StoredPixels, append_pixels


@dataclass(frozen=True)
class ReadImage:
    source: FieldFiles
    digest: str
    part: str
    time_point: int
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
    folder: DataFolder, one_cell: bool, fields: Sequence[tuple[FieldFiles, Collection[str]]]
) -> ReadBatch:
    """Each field comes with the digests that the project already holds under its file's name."""
    batch, key = ReadBatch(), new_key()
    with folder.new_file("pixels", key) as file:
        for source, known in fields:
            start = file.tell()
            try:
                if (digest := field_digest(source)) in known:
                    batch.duplicates.append(source.name)
                elif images := _store(source, digest, one_cell, file, key):
                    batch.images += images
                else:
                    batch.companions.append(source.name)
            except InputError as error:
                batch.failures.append((source.name, str(error).removeprefix(f"{source.name}: ")))
                file.truncate(file.seek(start))
    if not batch.images:
        folder.remove("pixels", key)
    return batch


def _store(
    source: FieldFiles, digest: str, one_cell: bool, file: BinaryIO, key: str
) -> list[ReadImage]:
    return [
        ReadImage(
            source=source,
            digest=digest,
            part=picture.part,
            time_point=picture.time - 1,
            pixels=append_pixels(file, key, picture.pixels),
            channels=picture.channel_names,
            colour=picture.colour,
            pixel_size_um=picture.pixel_size_um,
            survey=survey(picture.pixels, picture.colour, one_cell),
            quality={} if one_cell else measure_quality(picture.pixels, picture.colour),
            notes=picture.notes,
        )
        for picture in read_field(source)
    ]
