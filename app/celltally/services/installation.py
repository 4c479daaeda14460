"""A data folder and its database, opened and up to date."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field

from celltally.db.database import Database
from celltally.db.migrate import migrate
from celltally.settings import Settings
from celltally.storage.folder import DataFolder


@dataclass(frozen=True)
class Installation:
    settings: Settings
    folder: DataFolder
    database: Database
    opened_at: float = field(default_factory=time.time)


@contextmanager
def open_installation(settings: Settings) -> Iterator[Installation]:
    folder = DataFolder(settings.data.expanduser().resolve())
    folder.create()
    with closing(Database(folder.database_file)) as database:
        migrate(database)
        yield Installation(settings, folder, database)
