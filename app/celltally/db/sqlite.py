"""Connections to the SQLite file."""

import sqlite3
from contextlib import closing
from pathlib import Path

from sqlalchemy import URL, Connection, Engine, create_engine, event

from celltally.errors import InputError

READERS = 200  # each holds three open files
LOG_BYTES = 64 * 2**20  # the log grows while a long export reads, and would keep that size


def engines(file: Path) -> tuple[Engine, Engine]:
    """For reading, and for writing."""
    if sqlite3.sqlite_version_info < (3, 35):  # which brought RETURNING; RHEL 9 has 3.34
        raise InputError(
            f"celltally needs SQLite 3.35 or newer, and this Python has {sqlite3.sqlite_version}. "
            "Use a Python from uv or conda-forge, which bring their own."
        )
    reader = _engine(file, 20, "PRAGMA query_only = ON")
    writer = _engine(
        file, 1, "PRAGMA journal_mode = WAL", f"PRAGMA journal_size_limit = {LOG_BYTES}"
    )

    @event.listens_for(reader, "begin")
    def begin_reading(connection: Connection) -> None:
        connection.exec_driver_sql("BEGIN")

    @event.listens_for(writer, "begin")
    def begin_writing(connection: Connection) -> None:
        hasty = connection.get_execution_options().get("hasty")
        connection.exec_driver_sql(f"PRAGMA synchronous = {'NORMAL' if hasty else 'FULL'}")
        connection.exec_driver_sql("BEGIN IMMEDIATE")

    return reader, writer


def is_in_use(file: Path) -> bool:
    """Whether any other connection is open, even an idle one."""
    with closing(sqlite3.connect(file, timeout=0)) as connection:
        try:
            connection.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT")
        except sqlite3.OperationalError:
            return True
    return False


def _engine(file: Path, kept: int, *pragmas: str) -> Engine:
    url = URL.create("sqlite", database=str(file))
    engine = create_engine(url, pool_size=kept, max_overflow=-1, connect_args={"timeout": 30})

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        connection.isolation_level = None  # the driver would leave reads outside the transaction
        # A plain sync on macOS leaves the data in the drive's cache.
        for statement in (*pragmas, "PRAGMA foreign_keys = ON", "PRAGMA fullfsync = ON"):
            connection.execute(statement)

    return engine
