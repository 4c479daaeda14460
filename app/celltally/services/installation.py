"""A data folder and its database, opened and up to date."""

import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from sqlalchemy import delete, select

from celltally.db import revisions, sqlite
from celltally.db.copying import copy_rows
from celltally.db.database import Database
from celltally.db.dumping import revision_at
from celltally.db.migrate import migrate
from celltally.db.tables import Identity, Project, User
from celltally.errors import ConflictError, InputError
from celltally.settings import Settings
from celltally.storage.folder import RESTORING, DataFolder, new_key

ON_POSTGRES = "This data folder's database is not in it. Set CELLTALLY_DATABASE_URL."
NOT_MOVED = (
    "This data folder belongs to another database. "
    "To take its SQLite database to Postgres, run `celltally move-to-postgres`."
)
OTHER_FOLDER = "This database belongs to another data folder. Check CELLTALLY_DATA."


@dataclass(frozen=True)
class Installation:
    settings: Settings
    folder: DataFolder
    database: Database
    opened_at: float = field(default_factory=time.time)
    # Rung for a job that someone waits for, so that a worker in this process looks at once.
    bell: threading.Event = field(default_factory=threading.Event)


@contextmanager
def open_installation(settings: Settings) -> Iterator[Installation]:
    folder = DataFolder(settings.data.expanduser().resolve())
    if folder.identity() and not (settings.database_url or folder.database_file.exists()):
        raise ConflictError(ON_POSTGRES)
    _refuse_untouched(folder, settings.database_url or folder.database_file)
    folder.create()
    with closing(Database(settings.database_url or folder.database_file)) as database:
        migrate(database, folder.root / "before-upgrades")
        _pair(folder, database)
        yield Installation(settings, folder, database)


def move_to_postgres(settings: Settings) -> None:
    """The SQLite file is kept, under another name."""
    if not settings.database_url:
        raise InputError("Set CELLTALLY_DATABASE_URL to the Postgres database to move to.")
    file = DataFolder(settings.data.expanduser()).database_file
    if not file.exists():
        raise InputError("This data folder has no SQLite database to move.")
    if sqlite.is_in_use(file):  # its labels would go on into the old file
        raise ConflictError("celltally is running on this data folder. Stop it first.")
    local = settings.model_copy(update={"database_url": None})
    with open_installation(local) as site, closing(Database(settings.database_url)) as target:
        migrate(target)
        with site.database.write() as old, target.write() as new:
            if new.scalar(select(Project.id).limit(1)) or new.scalar(select(User.id).limit(1)):
                raise ConflictError("That Postgres database is in use. Give an empty one.")
            new.execute(delete(Identity))
            copy_rows(old.connection(), new.connection())
    file.replace(file.with_suffix(".moved"))


def _refuse_untouched(folder: DataFolder, place: Path | str) -> None:
    if folder.is_backup:
        raise ConflictError("This folder is a backup. Use `celltally restore` to work with it.")
    if (folder.root / RESTORING).exists():
        raise ConflictError(
            "A restore into this folder has not finished. If it was cut off, "
            "empty the folder and restore again."
        )
    revisions.refuse_newer(revision_at(place))


def _pair(folder: DataFolder, database: Database) -> None:
    """With another database's rows, the sweep would take every file for one that nobody needs."""
    with database.write() as session:
        ours, theirs = folder.identity(), session.scalar(select(Identity.key))
        if ours and ours != theirs:
            raise ConflictError(NOT_MOVED if database.file is None else ON_POSTGRES)
        if not ours and session.scalar(select(Project.id).limit(1)):
            raise ConflictError(OTHER_FOLDER)
        if not theirs:
            session.add(Identity(key=(theirs := new_key())))
    if not ours:
        folder.set_identity(theirs)
