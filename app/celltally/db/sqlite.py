"""Connections to the SQLite file."""

import sqlite3
from contextlib import closing
from pathlib import Path

from sqlalchemy import URL, Connection, Engine, create_engine, event


def engines(file: Path) -> tuple[Engine, Engine]:
    """For reading, and for writing."""
    return (
        _engine(file, "BEGIN", "PRAGMA query_only = ON"),
        _engine(file, "BEGIN IMMEDIATE", "PRAGMA journal_mode = WAL"),
    )


def is_in_use(file: Path) -> bool:
    """Whether any other connection is open, even an idle one."""
    with closing(sqlite3.connect(file, timeout=0)) as connection:
        try:
            connection.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT")
        except sqlite3.OperationalError:
            return True
    return False


def _engine(file: Path, begin: str, pragma: str) -> Engine:
    url = URL.create("sqlite", database=str(file))
    engine = create_engine(url, pool_size=20, max_overflow=-1, connect_args={"timeout": 30})

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        connection.isolation_level = None  # the driver would leave reads outside the transaction
        for statement in (pragma, "PRAGMA synchronous = FULL", "PRAGMA foreign_keys = ON"):
            connection.execute(statement)

    @event.listens_for(engine, "begin")
    def start(connection: Connection) -> None:
        connection.exec_driver_sql(begin)

    return engine
