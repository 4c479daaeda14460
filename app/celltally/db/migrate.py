"""Bring a database up to this version's schema."""

import logging
import time
from pathlib import Path

from celltally.db import revisions
from celltally.db.database import Database
from celltally.db.dumping import dump

log = logging.getLogger(__name__)


def migrate(database: Database, backups: Path | None = None) -> None:
    """A database that has tables is first copied into the folder `backups`."""
    with database.write() as session:
        revisions.refuse_newer(current := revisions.current(session.connection()))
        if current != revisions.known()[-1]:
            if current and backups:  # under the lock, so that no label comes in between
                _keep(database, backups / f"{time.strftime('%Y%m%d-%H%M%S')}-{current}.sqlite")
            revisions.upgrade(session.connection())


def _keep(database: Database, file: Path) -> None:
    file.parent.mkdir(exist_ok=True)
    (staged := file.with_name("unfinished")).unlink(missing_ok=True)
    try:
        with database.read() as session:
            dump(session.connection(), staged)
        staged.replace(file)
    finally:
        staged.unlink(missing_ok=True)
    log.warning("Upgrading the database. A copy of it as it was is in %s.", file)
