"""Look for faults in an installation or a backup, and change nothing."""

from collections.abc import Iterator
from pathlib import Path

from sqlalchemy import Connection, select
from sqlalchemy.exc import DatabaseError

from celltally.db import integrity, revisions
from celltally.db.dumping import cause_of, reading
from celltally.db.tables import Identity, Image
from celltally.db.trouble import FULL, trouble
from celltally.errors import ConflictError, InputError
from celltally.services.entries import named_entries
from celltally.services.installation import ON_POSTGRES, OTHER_FOLDER
from celltally.settings import Settings
from celltally.storage import copies
from celltally.storage.copies import Watch, unwatched
from celltally.storage.folder import DataFolder
from celltally.storage.links import MISSING, Link, stamp_of
from celltally.storage.soundness import fault_of

OLDER = "This data was written by an older celltally. Use that one, or start the server to upgrade."


def locate(settings: Settings) -> tuple[DataFolder, Path | str]:
    """An installation that exists. Opening it would make or upgrade it."""
    folder = DataFolder(settings.data.expanduser().resolve())
    if not folder.identity():
        raise InputError(f"{folder.root} is not a celltally data folder.")
    place = (not folder.is_backup and settings.database_url) or folder.database_file
    if isinstance(place, Path) and not (place.exists() or folder.is_backup):
        raise ConflictError(ON_POSTGRES)
    return folder, place


def refuse_foreign(connection: Connection, folder: DataFolder) -> None:
    """Rows of another version or another folder."""
    revisions.refuse_newer(revision := revisions.current(connection))
    if revision is None:
        raise ConflictError("This data folder's database is empty.")
    if revision != revisions.known()[-1]:
        raise ConflictError(OLDER)
    if connection.scalar(select(Identity.key)) != folder.identity():
        raise ConflictError(OTHER_FOLDER)


def faults(settings: Settings, watch: Watch = unwatched) -> Iterator[str]:
    folder, place = locate(settings)
    if folder.is_backup:
        yield from copies.changed_files(folder.root, watch)
    try:
        yield from _faults(folder, place, watch)
    except DatabaseError as error:
        if trouble(error) == FULL:  # SQLite needs room even to read, and that is no damage
            raise
        yield f"The database cannot be read: {cause_of(error)}."


def _faults(folder: DataFolder, place: Path | str, watch: Watch) -> Iterator[str]:
    with reading(place) as connection:
        refuse_foreign(connection, folder)
        yield from integrity.damage(connection)
        yield from integrity.row_faults(connection)
        yield from _missing_originals(connection)
        named = named_entries(connection)
    each = watch("Reading the files", named.items())
    found = {e: fault for e, facts in each if (fault := fault_of(folder, *e, **facts))}
    if found:
        with reading(place) as connection:  # the sweep may have taken some, with their rows
            still = named_entries(connection)
        yield from (fault for entry, fault in found.items() if entry in still)


def _missing_originals(connection: Connection) -> Iterator[str]:
    linked = select(Image.link).where(Image.link.is_not(None)).execution_options(yield_per=1_000)
    files = (
        file for link in connection.scalars(linked) for file in Link.from_json(link or {}).files
    )
    return map(MISSING.format, dict.fromkeys(f.path for f in files if not stamp_of(f.path)))
