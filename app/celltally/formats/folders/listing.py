"""List the files under the paths that a person gave."""

import os
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from celltally import limits
from celltally.errors import InputError, TooLargeError
from celltally.formats.folders.names import natural_key
from celltally.formats.images.zarr_folders import ZARR_MARKS


@dataclass(frozen=True)
class SourceFile:
    path: Path
    name: str  # relative to the imported folder, with slashes; the bare name for a lone file
    # Of an upload that may name other files: those uploaded with it, by name from its folder on.
    uploads: Mapping[str, Path] | None = field(default=None, compare=False)
    is_zarr: bool = False  # a folder that is one image
    real_folder: Path | None = field(default=None, compare=False)  # if it is known to be no link


def find_files(paths: Sequence[Path]) -> list[SourceFile]:
    """Every file once, in natural order.

    A folder that is hidden or cannot be opened is listed itself, with a slash after its name.
    """
    found: dict[str, SourceFile] = {}
    visited: set[Path] = set()
    for path in paths:
        for real_path, file in _files_at(path, visited):
            found.setdefault(real_path, file)
            if len(found) > limits.FILES_PER_IMPORT:
                raise TooLargeError(f"One import takes at most {limits.FILES_PER_IMPORT:,} files.")
    return sorted(found.values(), key=lambda file: natural_key(file.name))


def split_outside(
    files: Sequence[SourceFile], root: Path | None
) -> tuple[list[SourceFile], list[tuple[str, str]]]:
    """The files that lie under `root`, and the names of the others with the reason."""
    if root is None:
        return list(files), []

    @cache
    def is_inside(path: Path) -> bool:
        return path.resolve().is_relative_to(root)

    inside, outside = [], []
    for file in files:  # resolving every file would take longer than all the rest of a preview
        if is_inside(file.real_folder or file.path):
            inside.append(file)
        else:
            outside.append((file.name, "It is a link that leads out of the import folder."))
    return inside, outside


def is_hidden(name: str) -> bool:
    return name.startswith((".", "~$")) or name in ("__MACOSX", "@eaDir", "$RECYCLE.BIN")


def _files_at(path: Path, visited: set[Path]) -> Iterator[tuple[str, SourceFile]]:
    if not os.path.exists(path):  # noqa: PTH110 (Path.exists raises where access is denied)
        raise InputError(f"{path}: there is no such file or folder.")
    if path.is_dir():
        return _walk(path, visited)
    return iter([(str(path.parent.resolve() / path.name), SourceFile(path, _text(path.name)))])


def _walk(root: Path, visited: set[Path]) -> Iterator[tuple[str, SourceFile]]:
    waiting = deque([(root, "")])
    while waiting:
        folder, prefix = waiting.popleft()
        if (real := folder.resolve()) in visited:
            continue
        visited.add(real)
        entries = None if prefix and is_hidden(folder.name) else _entries(folder)
        if entries is None:
            yield str(real), SourceFile(folder, prefix or f"{_text(real.name)}/")
        elif any(entry.name in ZARR_MARKS for entry in entries):
            yield str(real), SourceFile(folder, prefix[:-1] or _text(real.name), is_zarr=True)
            continue
        for entry in entries or ():
            path, name = folder / entry.name, prefix + _text(entry.name)
            if not _is_folder(entry):
                home = None if entry.is_symlink() else real
                yield f"{real}{os.sep}{entry.name}", SourceFile(path, name, real_folder=home)
            elif entry.is_symlink():  # last, so that files are known by their real folder
                waiting.append((path, f"{name}/"))
            else:
                waiting.appendleft((path, f"{name}/"))


def _entries(folder: Path) -> list[os.DirEntry[str]] | None:
    try:
        with os.scandir(folder) as entries:
            return sorted(entries, key=lambda entry: entry.name)
    except OSError:
        return None


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # a link that leads to itself
        return False


def _text(name: str) -> str:
    """Names from old disks may hold bytes that are not text, which no database would store."""
    return name.encode(errors="replace").decode()
