"""The files of an import: those on the server's disk, and those that were uploaded."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from celltally.db.tables import Upload
from celltally.errors import InputError
from celltally.formats.folders.fields import (
    Grouping,
    SourceFile,
    find_files,
    group_fields,
    with_companions,
)
from celltally.formats.folders.folder_preview import NO_FIT, doubts
from celltally.formats.folders.listing import split_outside
from celltally.formats.folders.names import LEICA_MATRIX
from celltally.formats.labels.masks import MaskKind, has_mask_suffix
from celltally.formats.tables.long_tables import is_table
from celltally.services.imports import WHICH_WAY, ImportOptions, UploadRole
from celltally.storage.folder import DataFolder

CUT_SHORT = "Only a part of it was uploaded."


@dataclass(frozen=True)
class Sources:
    grouping: Grouping
    labels: list[SourceFile]
    masks: dict[MaskKind, list[SourceFile]]  # only the kinds that were given
    plate_maps: list[SourceFile]
    tables: list[SourceFile]  # of features

    def __bool__(self) -> bool:
        images = self.grouping.fields or self.grouping.problems
        return bool(images or self.tables or self.labels or self.masks or self.plate_maps)


def list_sources(folder: DataFolder, options: ImportOptions, uploads: Sequence[Upload]) -> Sources:
    def uploaded(role: UploadRole) -> list[SourceFile]:
        chosen = sorted(
            (u for u in uploads if u.role == role and not _is_partial(u)), key=lambda u: u.name
        )
        return [SourceFile(folder.path("uploads", u.key), u.name) for u in chosen]

    folders: dict[MaskKind, Path | None] = {
        "masks": options.masks,
        "nucleus_masks": options.nucleus_masks,
    }
    masks = {
        kind: _mask_files(path, options.paths) if path else uploaded(kind)
        for kind, path in folders.items()
        if path or uploaded(kind)
    }
    mask_paths = {file.path for files in masks.values() for file in files}
    found = [file for file in find_files(options.paths) if file.path not in mask_paths]
    files, outside = split_outside(found, options.within)
    files += with_companions(uploaded("image"))
    grouping = group_fields(files, options.pattern, bool(options.swap_wells))
    grouping.problems.extend([*outside, *((u.name, CUT_SHORT) for u in uploads if _is_partial(u))])
    grouping.notes.extend(doubts(grouping.fields, options.pattern, bool(options.swap_wells)))
    if ("", NO_FIT) in grouping.notes:
        raise InputError(NO_FIT)
    if options.swap_wells is None and any(f.scheme == LEICA_MATRIX for f in grouping.fields):
        raise InputError(WHICH_WAY)
    labels = _given(options.labels) + uploaded("labels")
    tables = _tables_among(files, options, uploaded("image"))
    names = {file.name for file in tables}
    grouping.skipped[:] = [remark for remark in grouping.skipped if remark[0] not in names]
    plate_maps = _given(options.plate_map) + uploaded("plate_map")
    return Sources(grouping, labels, masks, plate_maps, tables + uploaded("table"))


def _is_partial(upload: Upload) -> bool:
    return upload.received < upload.size


def _tables_among(
    files: Sequence[SourceFile], options: ImportOptions, uploads: Sequence[SourceFile]
) -> list[SourceFile]:
    """Only those that were named: CellProfiler's folder has a table for each part of a cell."""
    named = {*options.paths, *(file.path for file in uploads if "/" not in file.name)}
    others = {path.resolve() for path in (options.labels, options.plate_map) if path}
    tables = (file for file in files if file.path in named and is_table(file.name))
    return [file for file in tables if file.path.resolve() not in others]


def _given(path: Path | None) -> list[SourceFile]:
    return [SourceFile(path, path.name)] if path else []


def _mask_files(folder: Path, image_paths: Sequence[Path]) -> list[SourceFile]:
    """Cellpose saves masks among the images, where only their names tell them apart."""
    files = find_files([folder])
    if any(path.resolve().is_relative_to(folder.resolve()) for path in image_paths):
        return list(filter(has_mask_suffix, files))
    return files
