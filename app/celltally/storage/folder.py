"""The data folder. Every path in it is made from a key of ours, never from a user's text."""

import errno
import os
import shutil
import time
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any, BinaryIO, Literal, get_args

import numpy as np
from numpy.typing import NDArray

Shelf = Literal[
    "uploads",
    "pixels",
    "cache",
    "blocks",
    "columns",
    "descriptions",
    "models",
    "scores",
    "sketches",
    "snapshots",
    "downloads",
    "unfinished",
]

IDENTITY = "identity"
CHECKSUMS = "backup.sha256"
RESTORING = "restoring"
READING = "reading-since-"
SCATTERED = 16  # rows that lie further apart than this, on average


def new_key() -> str:
    return uuid.uuid4().hex


@dataclass(frozen=True)
class Pieces:
    """An array that is too large to hold, as runs of its rows."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    rows: Iterable[NDArray[Any]]

    def save(self, file: BinaryIO) -> None:
        header = {"descr": self.dtype.str, "fortran_order": False, "shape": self.shape}
        np.lib.format.write_array_header_1_0(file, header)
        file.writelines(piece.tobytes() for piece in self.rows)


@dataclass(frozen=True)
class DataFolder:
    """Entries appear whole, are on the disk before a row names them, and never change."""

    root: Path

    @property
    def database_file(self) -> Path:
        return self.root / "celltally.sqlite"

    @property
    def is_backup(self) -> bool:
        return (self.root / CHECKSUMS).exists()

    def identity(self) -> str | None:
        """The same key is in the database that belongs to it."""
        file = self.root / IDENTITY
        return file.read_text("ascii").strip() if file.exists() else None

    def set_identity(self, key: str) -> None:
        with durable(written := self.path("unfinished", new_key())) as file:
            file.write(key.encode())
        written.replace(self.root / IDENTITY)
        sync_directory(self.root)

    def create(self) -> None:
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        for shelf in get_args(Shelf):
            (self.root / shelf).mkdir(exist_ok=True)

    def is_writable(self) -> bool:
        return os.access(self.root / "unfinished", os.W_OK)

    def free_bytes(self) -> int:
        return shutil.disk_usage(self.root).free

    def mark_reading(self, since: float) -> None:
        """Tells the sweep of any process. An export must also work on a disk that is full."""
        with suppress(OSError):
            (mark := self.path("unfinished", f"{READING}{int(since)}")).touch()
            os.utime(mark, (time.time(),) * 2)  # a network share has a clock of its own

    def readings(self, marked_after: float) -> list[int]:
        """When each began."""
        fresh = (name for name, changed in self._changes("unfinished") if changed > marked_after)
        return [int(name.removeprefix(READING)) for name in fresh if name.startswith(READING)]

    def sizes(self, shelf: Shelf) -> dict[str, int]:
        """The bytes of each entry."""
        return {path.name: _size(path) for path in (self.root / shelf).glob("*")}

    def sync(self) -> None:
        for shelf in get_args(Shelf):
            sync_directory(self.root / shelf)

    def path(self, shelf: Shelf, key: str) -> Path:
        return self.root / shelf / key

    def keys(self, shelf: Shelf, older_than: float) -> list[str]:
        return [name for name, changed in self._changes(shelf) if changed < older_than]

    def _changes(self, shelf: Shelf) -> Iterator[tuple[str, float]]:
        with os.scandir(self.root / shelf) as entries:
            for entry in entries:
                with suppress(FileNotFoundError):  # just shelved, or swept
                    yield entry.name, entry.stat().st_mtime

    @contextmanager
    def new_file(self, shelf: Shelf, key: str) -> Iterator[BinaryIO]:
        with self._staged(shelf, key) as path, durable(path) as file:
            yield file

    @contextmanager
    def continued_upload(self, key: str, offset: int) -> Iterator[BinaryIO]:
        """The one entry that does change: its row says how much of it counts."""
        with durable(self.path("uploads", key), "r+b") as file:
            file.seek(offset)
            yield file

    def save_arrays(self, shelf: Shelf, arrays: Mapping[str, NDArray[Any] | Pieces]) -> str:
        key = new_key()
        with self._staged(shelf, key) as path:
            path.mkdir()
            for name, array in arrays.items():
                with durable(path / f"{name}.npy") as file:
                    if isinstance(array, Pieces):
                        array.save(file)
                    else:
                        write_array(file, array)
            sync_directory(path)
        return key

    def array(self, shelf: Shelf, key: str, name: str) -> NDArray[Any]:
        """Memory-mapped: only the rows that are used get read."""
        path = self._array_path(shelf, key, name)
        return np.asarray(np.memmap(path, mode="r", **_layout(path)))

    def rows(self, shelf: Shelf, key: str, name: str, rows: NDArray[np.int64]) -> NDArray[Any]:
        """As `array(...)[rows]`. Around each scattered row, a map would read hundreds of others."""
        path = self._array_path(shelf, key, name)
        layout, close = _layout(path), len(rows) > 1 and np.ptp(rows) < SCATTERED * len(rows)
        if close or layout["order"] == "F":
            return np.asarray(self.array(shelf, key, name)[rows])
        found = np.empty((len(rows), *layout["shape"][1:]), layout["dtype"])
        size = found[:1].nbytes
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123
            for at, row in enumerate(rows.tolist()):
                file.seek(layout["offset"] + row * size)
                if file.readinto(found[at : at + 1].view(np.uint8).data) < size:
                    raise EOFError(f"{shelf}/{key} has no row {row}")
        return found

    def _array_path(self, shelf: Shelf, key: str, name: str) -> str:
        return os.sep.join((str(self.root), shelf, key, f"{name}.npy"))  # noqa: PTH118 (slow)

    def remove(self, shelf: Shelf, key: str) -> None:
        """Windows refuses while a file is open or mapped. A later sweep gets it as an orphan."""
        path = self.path(shelf, key)
        if path.is_dir():
            with suppress(OSError):  # all at once, so that a backup never takes half of it
                path = path.rename(self.path("unfinished", new_key()))
            shutil.rmtree(path, ignore_errors=True)
        else:
            with suppress(PermissionError):
                path.unlink(missing_ok=True)

    @contextmanager
    def _staged(self, shelf: Shelf, key: str) -> Iterator[Path]:
        temporary = new_key()
        try:
            yield self.path("unfinished", temporary)
            _shelve(self.path("unfinished", temporary), self.path(shelf, key))
            sync_directory(self.root / shelf)
        finally:
            self.remove("unfinished", temporary)


def _shelve(written: Path, place: Path) -> None:
    """Two tasks may write the same entry, and Windows will not replace one that is being read."""
    try:
        written.replace(place)
    except PermissionError:
        if not place.exists():
            raise


def write_array(file: BinaryIO, array: NDArray[Any]) -> None:
    """Given a real file, numpy writes it in C, where a full disk can cut it short in silence."""
    np.save(SimpleNamespace(write=file.write), array, allow_pickle=False)


def _size(path: Path) -> int:
    try:
        return sum(map(_size, path.iterdir())) if path.is_dir() else path.stat().st_size
    except FileNotFoundError:  # just swept
        return 0


@lru_cache(maxsize=32_768)  # a retrain reads three arrays of each of thousands of blocks
def _layout(path: str) -> dict[str, Any]:
    """Parsing the header costs more than reading a cell. Keeping the map would hold the file."""
    array = np.load(path, mmap_mode="r")
    order = "C" if array.flags.c_contiguous else "F"
    return {"dtype": array.dtype, "offset": array.offset, "shape": array.shape, "order": order}


@contextmanager
def durable(path: Path, mode: Literal["wb", "r+b"] = "wb") -> Iterator[BinaryIO]:
    with path.open(mode) as file:
        yield file
        file.flush()
        os.fsync(file.fileno())


def sync_directory(path: Path) -> None:
    if os.name == "posix":  # Windows cannot open a directory, and journals renames itself
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        except OSError as error:
            if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # as network shares answer
                raise
        finally:
            os.close(descriptor)
