"""Images that are read where they are, and the bounded cache of those that people look at.

Pixels are compared with their digest whenever they are decoded. A cache entry is named after that
digest and the present size and date of the files, so a file that changes has no entry.
"""

import hashlib
import os
import stat
from collections.abc import Iterator, Mapping
from concurrent.futures import BrokenExecutor, Executor
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from celltally import limits
from celltally.errors import InputError, UnlinkedError
from celltally.formats.folders.listing import SourceFile
from celltally.formats.images.depth import ZChoice
from celltally.storage.folder import DataFolder, write_array

if TYPE_CHECKING:
    from celltally.formats.folders.grouping import FieldFiles

MISSING = "{} is missing: it is read in place, and has been moved or deleted. Relink its folder."
CHANGED = "{} has changed since it was imported in place. Put the original back, or relink it."
CRASHED = "Reading {} ended the worker process."

Stamp = tuple[int, int]  # a file's size, and when it was changed
_decoders: list[Executor] = []


class LinkedFile(NamedTuple):
    path: str
    name: str
    size: int
    modified: int

    @classmethod
    def of(cls, file: SourceFile) -> Self:
        return cls(str(file.path.absolute()), file.name, *(stamp_of(file.path) or (0, 0)))


@dataclass(frozen=True)
class Link:
    """All that it takes to read one image again."""

    files: tuple[LinkedFile, ...]
    channel_names: tuple[str, ...]
    place: tuple[int, int]  # its position and time point in the files
    z: ZChoice

    @classmethod
    def from_json(cls, saved: Mapping[str, Any]) -> Self:
        files = tuple(LinkedFile(*file) for file in saved["files"])
        return cls(files, tuple(saved["channel_names"]), tuple(saved["place"]), saved["z"])

    def as_json(self) -> dict[str, Any]:
        return asdict(self)

    def source(self) -> "FieldFiles":
        from celltally.formats.folders.grouping import FieldFiles

        files = tuple(SourceFile(Path(file.path), file.name) for file in self.files)
        return FieldFiles(files[0].name, files, self.channel_names)


def stamp_of(path: Path | str) -> Stamp | None:
    try:
        found = os.stat(path)  # noqa: PTH116 (a Path for each file would double the time)
    except OSError:
        return None
    return 0 if stat.S_ISDIR(found.st_mode) else found.st_size, found.st_mtime_ns


def pixel_digest(pixels: NDArray[Any]) -> str:
    digest = hashlib.sha256(f"{pixels.shape} {pixels.dtype.name}".encode())
    digest.update(np.ascontiguousarray(pixels, pixels.dtype.newbyteorder("<")).data)
    return digest.hexdigest()


@contextmanager
def decoding_in(executor: Executor) -> Iterator[None]:
    """A server decodes no file itself: it has these processes fill the cache, and reads that."""
    _decoders.append(executor)
    try:
        yield
    finally:
        _decoders.remove(executor)


def load_linked(folder: DataFolder, link: Link, digest: str) -> NDArray[Any]:
    """A job's task goes through all images once, so it adds nothing to the cache."""
    key = _cache_key(link, digest)
    if (pixels := _cached(folder, key)) is not None:
        return pixels
    if not _decoders:
        return _decode(link, digest)
    try:
        _decoders[-1].submit(_fill_cache, folder, link, digest, key).result()
    except (BrokenExecutor, MemoryError) as error:
        raise UnlinkedError(CRASHED.format(link.files[0].name)) from error
    return load_linked(folder, link, digest)


def _cache_key(link: Link, digest: str) -> str:
    stamps = [stamp_of(file.path) for file in link.files]
    if None in stamps:
        raise UnlinkedError(MISSING.format(link.files[stamps.index(None)].name))
    return hashlib.sha256(repr((digest, stamps)).encode()).hexdigest()


def _cached(folder: DataFolder, key: str) -> NDArray[Any] | None:
    with suppress(FileNotFoundError):
        os.utime(path := folder.path("cache", key))  # the least recently used go first
        return np.asarray(np.load(path, mmap_mode="r"))
    return None


def _fill_cache(folder: DataFolder, link: Link, digest: str, key: str) -> None:
    if not folder.path("cache", key).exists():  # a page asks for many crops of one image at once
        pixels = _decode(link, digest)
        _make_room(folder, pixels.nbytes)
        with folder.new_file("cache", key) as file:
            write_array(file, pixels)


def _make_room(folder: DataFolder, needed: int) -> None:
    paths = folder.path("cache", "").iterdir()
    entries = [(stamp[1], stamp[0], path) for path in paths if (stamp := stamp_of(path))]
    for count, (_, size, path) in enumerate(sorted(entries, reverse=True), 2):
        needed += size
        if needed > limits.CACHE_BYTES or count > limits.CACHE_IMAGES:
            with suppress(OSError):  # open on Windows, or just removed by another process
                path.unlink()


def _decode(link: Link, digest: str) -> NDArray[Any]:
    from celltally.formats.folders.fields import read_field

    moved = (file for file in link.files if stamp_of(file.path) != (file.size, file.modified))
    changed = CHANGED.format(next(moved, link.files[0]).name)
    try:
        pictures = list(read_field(link.source(), link.z, link.place))
    except InputError as error:
        raise UnlinkedError(f"{changed} {error}") from error
    if [pixel_digest(picture.pixels) for picture in pictures] != [digest]:
        raise UnlinkedError(changed)
    return pictures[0].pixels
