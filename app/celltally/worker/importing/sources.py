"""The files of an import: those on the server's disk, and those that were uploaded."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from celltally.db.tables import Upload
from celltally.formats.fields import Grouping, SourceFile, find_files, group_fields
from celltally.formats.masks import MaskKind, has_mask_suffix
from celltally.services.imports import ImportOptions, UploadRole
from celltally.storage.folder import DataFolder

OUTSIDE = "It is a link that leads out of the import folder."


@dataclass(frozen=True)
class Sources:
    grouping: Grouping
    labels: list[SourceFile]
    masks: dict[MaskKind, list[SourceFile]]  # only the kinds that were given
    plate_maps: list[SourceFile]

    def __bool__(self) -> bool:
        images = self.grouping.fields or self.grouping.problems
        return bool(images or self.labels or self.masks or self.plate_maps)


def list_sources(folder: DataFolder, options: ImportOptions, uploads: Sequence[Upload]) -> Sources:
    def uploaded(role: UploadRole) -> list[SourceFile]:
        chosen = sorted((u for u in uploads if u.role == role), key=lambda upload: upload.name)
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
    root = options.within
    outside = {file for file in found if root and not file.path.resolve().is_relative_to(root)}
    grouping = group_fields([file for file in found if file not in outside] + uploaded("image"))
    grouping.problems.extend((file.name, OUTSIDE) for file in outside)
    labels = _given(options.labels) + uploaded("labels")
    return Sources(grouping, labels, masks, _given(options.plate_map) + uploaded("plate_map"))


def _given(path: Path | None) -> list[SourceFile]:
    return [SourceFile(path, path.name)] if path else []


def _mask_files(folder: Path, image_paths: Sequence[Path]) -> list[SourceFile]:
    """Cellpose saves masks among the images, where only their names tell them apart."""
    files = find_files([folder])
    if any(path.resolve().is_relative_to(folder.resolve()) for path in image_paths):
        return list(filter(has_mask_suffix, files))
    return files
