"""Back a running installation up, and restore it. A backup is a data folder with a SQLite file."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from sqlalchemy import Connection, func, select, update

from celltally.db import integrity, revisions
from celltally.db.copying import copy_rows
from celltally.db.database import Database
from celltally.db.dumping import dump, reading, revision_at
from celltally.db.migrate import migrate
from celltally.db.tables import Identity, Image, Vote
from celltally.errors import ConflictError, InputError
from celltally.services.checking import locate, refuse_foreign
from celltally.services.entries import Entry, Named, named_entries
from celltally.settings import Settings
from celltally.storage import copies
from celltally.storage.copies import Watch
from celltally.storage.folder import IDENTITY, RESTORING, DataFolder, new_key, sync_directory

FAULTS_NAMED = 3  # `check` names them all


@dataclass(frozen=True)
class Backup:
    labels: int
    in_place: int  # images whose pixels are not in it
    lost: list[str]  # entries that rows name, and that the data folder itself lacks


def back_up(settings: Settings, destination: Path, watch: Watch) -> Backup:
    folder, place = locate(settings)
    with _whole_or_absent(destination.expanduser().resolve(), folder) as target:
        copier = _Copier(folder, target)
        while True:
            with reading(place) as connection:
                refuse_foreign(connection, folder)
                if copier.catch_up(named_entries(connection), watch):
                    dump(connection, target.database_file)
                    copier.seal()
                    return _summary(connection, copier.lost)


class _Copier:
    """It holds nobody up, and so a file may be swept before its turn.

    Then the rows of a later moment are taken, which lack only the few files made since.
    """

    def __init__(self, source: DataFolder, target: DataFolder) -> None:
        self._source, self._target = source, target
        self._copied: Named = {}
        self._sums: dict[Entry, dict[Path, str]] = {}
        self.lost: set[Entry] = set()

    def catch_up(self, named: Named, watch: Watch) -> bool:
        """Whether the copy now has all that there is to have of this moment."""
        for entry in (self._copied.keys() | self.lost) - named.keys():
            self._target.remove(*entry)
            self._copied.pop(entry, None)
            self._sums.pop(entry, None)
        wanted = [e for e, facts in named.items() if self._copied.get(e) != facts]  # uploads grow
        missing = {entry for entry in watch("Copying", wanted) if not self._copy(entry, named)}
        # Rows go before their files, so what is named after it was missed was not swept.
        settled, self.lost = missing <= self.lost, missing
        return settled

    def seal(self) -> None:
        target = self._target
        sums = {path: digest for each in self._sums.values() for path, digest in each.items()}
        sums |= copies.copy_entry(self._source.root / IDENTITY, target.root / IDENTITY)
        sums[target.database_file] = copies.checksum(target.database_file)
        target.sync()
        copies.write_checksums(target.root, sums)

    def _copy(self, entry: Entry, named: Named) -> bool:
        source = self._source.path(*entry)
        try:
            self._sums[entry] = copies.copy_entry(source, self._target.path(*entry))
        except FileNotFoundError:
            if source.exists():  # it is the destination that has gone
                raise
            return False
        self._copied[entry] = named[entry]
        return True


@contextmanager
def _whole_or_absent(destination: Path, folder: DataFolder) -> Iterator[DataFolder]:
    if destination.exists():
        raise ConflictError(f"{destination} exists already. Give the backup a new name.")
    if destination.is_relative_to(folder.root):
        raise InputError("A backup belongs outside the data folder.")
    if not destination.parent.is_dir():  # such as a drive that is not mounted
        raise InputError(f"There is no folder {destination.parent}.")
    staged = Path(tempfile.mkdtemp(".unfinished", f"{destination.name}.", destination.parent))
    try:
        (target := DataFolder(staged)).create()
        yield target
        staged.rename(destination)  # which fails if that has come to hold anything
        sync_directory(destination.parent)
    finally:
        shutil.rmtree(staged, ignore_errors=True)


def _summary(connection: Connection, lost: set[Entry]) -> Backup:
    labels, in_place = (
        connection.scalar(select(func.count(c))) for c in (Vote.stage_id, Image.link)
    )
    return Backup(labels or 0, in_place or 0, sorted(map("/".join, lost)))


def restore(settings: Settings, source: Path, watch: Watch) -> None:
    folder, backup = (DataFolder(path.expanduser().resolve()) for path in (settings.data, source))
    _refuse_used(folder, settings.database_url)
    names = _verified(backup, watch)
    with _restoring(folder):
        for name in watch("Copying", names):
            (folder.root / name).parent.mkdir(exist_ok=True)
            copies.copy_file(backup.root / name, folder.root / name)
        for parent in {(folder.root / name).parent for name in names}:
            sync_directory(parent)
        _take_over(folder, settings.database_url)


def _refuse_used(folder: DataFolder, url: str | None) -> None:
    if _contents(folder):
        raise ConflictError(f"{folder.root} is not empty. Restore into a new data folder.")
    if url and revision_at(url):
        raise ConflictError("That Postgres database is not empty. Restore into a new one.")


def _contents(folder: DataFolder) -> list[Path]:
    """The root of a disk has a `lost+found`."""
    return [path for path in folder.root.glob("*") if path.name != "lost+found"]


def _verified(backup: DataFolder, watch: Watch) -> list[str]:
    names = list(copies.read_checksums(backup.root))
    faults = list(islice(copies.changed_files(backup.root, watch), FAULTS_NAMED))
    if backup.database_file.name not in names:  # it is listed last
        faults.append("Its list of checksums is cut short.")
    if not faults:
        with reading(backup.database_file) as connection:
            revisions.refuse_newer(revisions.current(connection))
            faults = integrity.damage(connection)[:FAULTS_NAMED]
    if faults:
        raise InputError(" ".join(["The backup is damaged. Nothing was restored.", *faults]))
    return names


@contextmanager
def _restoring(folder: DataFolder) -> Iterator[None]:
    """The mark keeps every command out, also after a crash."""
    folder.root.mkdir(mode=0o700, parents=True, exist_ok=True)
    (mark := folder.root / RESTORING).touch(exist_ok=False)
    try:
        folder.create()
        yield
    except BaseException:
        for path in set(_contents(folder)) - {mark}:
            (shutil.rmtree if path.is_dir() else Path.unlink)(path)
        mark.unlink()
        raise
    mark.unlink()
    sync_directory(folder.root)


def _take_over(folder: DataFolder, url: str | None) -> None:
    """With a new key, so that the original's folder and database cannot be mixed with these."""
    folder.set_identity(key := new_key())
    with closing(Database(folder.database_file)) as database:
        migrate(database)
        with database.write() as session:
            session.execute(update(Identity).values(key=key))
        if url:
            with database.read() as old, closing(Database(url)) as target, target.write() as new:
                revisions.upgrade(new.connection())
                copy_rows(old.connection(), new.connection())
    if url:
        folder.database_file.unlink()
