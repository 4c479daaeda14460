"""Whether an installation can work."""

import shutil
from contextlib import suppress

from sqlalchemy import select
from sqlalchemy.orm import Session

from celltally.db.tables import Identity
from celltally.storage.folder import DataFolder

LEAST_FREE_BYTES = 64 * 2**20
MISSING = "The data folder is missing, or is not this database's."


def ailment(session: Session, folder: DataFolder) -> str | None:
    """Anyone may ask, so it names no path. A database that does not answer raises its own error."""
    key = session.scalar(select(Identity.key))
    with suppress(OSError):
        if folder.identity() == key:
            if not folder.is_writable():
                return "The data folder cannot be written to."
            full = shutil.disk_usage(folder.root).free < LEAST_FREE_BYTES
            return "The data folder's disk is full, or nearly." if full else None
    return MISSING
