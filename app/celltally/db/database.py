"""Read and write transactions on the SQLite file."""

import secrets
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock
from sqlalchemy import URL, Connection, Engine, create_engine, event
from sqlalchemy.orm import Session


class Database:
    def __init__(self, file: Path) -> None:
        self._reader = _engine(file, "BEGIN", "PRAGMA query_only = ON")
        self._writer = _engine(file, "BEGIN IMMEDIATE", "PRAGMA journal_mode = WAL")
        self._thread_lock = threading.Lock()
        self._process_lock = FileLock(file.with_suffix(".lock"), thread_local=False)
        self._watcher: Connection | None = None
        self._watcher_lock, self._watcher_name = threading.Lock(), secrets.token_hex(4)

    def read(self) -> Session:
        """A session that sees one unchanging state and cannot write. Use it with `with`."""
        return Session(self._reader)

    @contextmanager
    def write(self) -> Iterator[Session]:
        """A transaction that commits on leaving. Keep file, image and password work out of it.

        There is one writer at a time, across processes. SQLite's own busy handler starves
        writers, and before 3.51.3 a checkpoint that races another writer can lose a commit.
        """
        with (
            self._thread_lock,
            self._process_lock.acquire(poll_interval=0.002),
            Session(self._writer, expire_on_commit=False) as session,
            session.begin(),
        ):
            yield session

    def revision(self) -> str:
        """It changes whenever any process saves anything, and costs next to nothing to read."""
        with self._watcher_lock:
            # SQLite counts changes for each connection apart, so one is kept for this.
            self._watcher = self._watcher or self._reader.connect()
            with self._watcher.begin():
                changes = self._watcher.exec_driver_sql("PRAGMA data_version").scalar()
        return f"{self._watcher_name}-{changes}"

    def close(self) -> None:
        if self._watcher:
            self._watcher.close()
        self._reader.dispose()
        self._writer.dispose()


def _engine(file: Path, begin: str, pragma: str) -> Engine:
    engine = create_engine(
        URL.create("sqlite", database=str(file)), max_overflow=-1, connect_args={"timeout": 30}
    )

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        connection.isolation_level = None  # the driver would leave reads outside the transaction
        for statement in (pragma, "PRAGMA synchronous = FULL", "PRAGMA foreign_keys = ON"):
            connection.execute(statement)

    @event.listens_for(engine, "begin")
    def start(connection: Connection) -> None:
        connection.exec_driver_sql(begin)

    return engine
