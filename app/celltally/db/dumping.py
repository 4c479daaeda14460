"""A database as one plain SQLite file, and reading a database without leaving a mark on it."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from sqlalchemy import Connection, Engine, MetaData, NullPool, create_engine, event, select, text
from sqlalchemy.exc import DatabaseError, OperationalError

from celltally.db import postgres, revisions
from celltally.errors import CelltallyError

ROWS_AT_ONCE = 2_000
_COUNTERS = text(
    "SELECT left(sequencename, -length('_id_seq')) AS name, last_value AS seq FROM pg_sequences "
    "WHERE schemaname = current_schema() AND last_value IS NOT NULL"
)


@contextmanager
def reading(place: Path | str) -> Iterator[Connection]:
    """One unchanging moment of a database that exists."""
    if isinstance(place, Path):
        has_log = place.with_name(f"{place.name}-wal").exists()
        # A writable connection would fold a log into the file; any other would leave a new log.
        engine = _plain(place, "mode=ro" if has_log else "mode=rw")
    else:
        engine = postgres.engines(place)[0]
    try:
        with engine.connect() as connection:
            yield connection
    finally:
        engine.dispose()


def revision_at(place: Path | str) -> str | None:
    if isinstance(place, Path):
        if not place.exists():
            return None
        if place.with_name(f"{place.name}-shm").exists():  # any other reader would rewrite it
            untouching = _plain(place, "mode=ro&readonly_shm=1")
            with suppress(OperationalError), untouching.connect() as connection:
                return revisions.current(connection)
    with reading(place) as connection:
        return revisions.current(connection)


def dump(source: Connection, file: Path) -> None:
    """What `source` sees, in whichever version's schema it is."""
    revision = revisions.current(source)  # reading also fixes the moment
    try:
        if source.dialect.name == "sqlite":
            _copy_pages(source, file)
        else:
            with _plain(file, "mode=rwc").begin() as connection:
                revisions.upgrade(connection, revision or "base")
                _copy_from_postgres(source, connection)
    except (sqlite3.Error, DatabaseError) as error:  # such as a full disk
        raise CelltallyError(f"The database could not be copied: {cause_of(error)}.") from error


def cause_of(error: Exception) -> str:
    return str(getattr(error, "orig", error)).partition("\n")[0]


def _copy_pages(source: Connection, file: Path) -> None:
    with closing(sqlite3.connect(file)) as target:
        target.execute("PRAGMA locking_mode = EXCLUSIVE")  # so that it needs no shared memory
        source.connection.backup(target)
        target.execute("PRAGMA journal_mode = DELETE")


def _copy_from_postgres(source: Connection, target: Connection) -> None:
    schema = MetaData()
    schema.reflect(target, only=lambda name, _: name != revisions.TABLE)
    for table in schema.tables.values():  # in any order, as foreign keys are off
        rows = source.execute(select(table).execution_options(yield_per=ROWS_AT_ONCE))
        for some in rows.mappings().partitions():
            target.execute(table.insert(), list(map(dict, some)))
    for counter in map(dict, source.execute(_COUNTERS).mappings()):  # deleted ids stay taken
        target.execute(text("DELETE FROM sqlite_sequence WHERE name = :name"), counter)
        target.execute(text("INSERT INTO sqlite_sequence VALUES (:name, :seq)"), counter)


def _plain(file: Path, mode: str) -> Engine:
    # SQLite refuses a host, which a Windows network path has, unless it is part of the path.
    address = re.sub("^file://(?!/)", "file:////", f"{file.absolute().as_uri()}?{mode}")
    engine = create_engine(
        "sqlite://",
        creator=lambda: sqlite3.connect(address, timeout=30, isolation_level=None, uri=True),
        poolclass=NullPool,
    )
    event.listen(engine, "begin", lambda connection: connection.exec_driver_sql("BEGIN"))
    return engine
