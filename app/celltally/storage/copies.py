"""Files on their way into a backup and out of it, with the list of their checksums."""

import hashlib
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import Any

from celltally.errors import InputError
from celltally.storage.folder import CHECKSUMS, durable, sync_directory

_DIGEST_LENGTH = 64
Watch = Callable[[str, Collection[Any]], Iterable[Any]]  # goes through a step's items, and tells


def unwatched(_step: str, items: Collection[Any]) -> Iterable[Any]:
    return items


def copy_file(source: Path, target: Path) -> str:
    """Returns the checksum of what was read."""
    digest = hashlib.sha256()
    with source.open("rb") as old, durable(target) as new:
        while piece := old.read(2**20):
            digest.update(piece)
            new.write(piece)
    return digest.hexdigest()


def copy_entry(source: Path, target: Path) -> dict[Path, str]:
    """A file or a folder of arrays. FileNotFoundError if it is removed before it is all read."""
    if not source.is_dir():
        return {target: copy_file(source, target)}
    shutil.rmtree(target, ignore_errors=True)
    target.mkdir()
    sums = {target / f.name: copy_file(f, target / f.name) for f in sorted(source.iterdir())}
    source.stat()  # a folder is renamed before it is emptied, so this one was listed whole
    sync_directory(target)
    return sums


def checksum(file: Path) -> str:
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()


def write_checksums(root: Path, sums: Mapping[Path, str]) -> None:
    """As `sha256sum` writes them."""
    with durable(root / CHECKSUMS) as file:
        for path, digest in sums.items():
            file.write(f"{digest}  {path.relative_to(root).as_posix()}\n".encode())
    sync_directory(root)


def read_checksums(root: Path) -> dict[str, str]:
    if not (root / CHECKSUMS).is_file():
        raise InputError(f"{root} is not a finished backup: it has no {CHECKSUMS}.")
    lines = (root / CHECKSUMS).read_text("utf-8", errors="replace").splitlines()
    sums = {line[_DIGEST_LENGTH + 2 :]: line[:_DIGEST_LENGTH] for line in lines}
    if not all(map(_stays_inside, sums)):
        raise InputError(f"{root / CHECKSUMS} is damaged.")
    return sums


def changed_files(root: Path, watch: Watch) -> Iterator[str]:
    for name, digest in watch("Comparing checksums", read_checksums(root).items()):
        if not (root / name).is_file():
            yield f"{name} is missing."
        elif checksum(root / name) != digest:
            yield f"{name} has changed since the backup was made."


def _stays_inside(name: str) -> bool:
    path = PurePosixPath(name)
    odd = ".." in path.parts or any(mark in name for mark in "\\:\0")
    return bool(path.parts) and not path.is_absolute() and not odd
