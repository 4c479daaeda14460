"""Read and write transactions, alike on SQLite and on Postgres."""

import os
import secrets
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from filelock import lock_descriptor, unlock_descriptor
from sqlalchemy import Connection
from sqlalchemy.orm import Session

from celltally.db import postgres, sqlite


class Database:
    """A SQLite file, or the Postgres database at a URL."""

    def __init__(self, place: Path | str) -> None:
        self.file = place if isinstance(place, Path) else None
        self.most_readers = sqlite.READERS if self.file else postgres.READERS
        self._thread_lock = threading.Lock()
        self._reader, self._writer = (
            sqlite.engines(place) if isinstance(place, Path) else postgres.engines(place)
        )
        self._hasty = self._writer.execution_options(hasty=True)
        self._lock_file = self.file and self.file.with_suffix(".lock")
        self._watcher: Connection | None = None
        self._watcher_lock, self._watcher_name = threading.Lock(), secrets.token_hex(4)

    def read(self) -> Session:
        """A session that sees one unchanging state and cannot write. Use it with `with`."""
        return Session(self._reader)

    @contextmanager
    def write(self, *, durable: bool = True) -> Iterator[Session]:
        """A transaction that commits on leaving. Keep file, image and password work out of it.

        There is one writer at a time, across processes and machines, so no service has to think
        of races. SQLite's own busy handler starves writers, and before 3.51.3 a checkpoint that
        races another writer can lose a commit.

        One that is not `durable` does not wait for the disk, so a power cut may undo it.
        """
        with (
            self._thread_lock,
            _locked(self._lock_file) if self._lock_file else nullcontext(),
            Session(self._writer if durable else self._hasty, expire_on_commit=False) as session,
            session.begin(),
        ):
            yield session

    def revision(self) -> str:
        """It changes whenever any process saves anything, and costs next to nothing to read."""
        if self.file is None:
            with self._reader.connect() as connection:
                return postgres.revision(connection)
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


@contextmanager
def _locked(file: Path) -> Iterator[None]:
    """Against other processes. Postgres's lock is taken as the transaction begins."""
    descriptor = os.open(file, os.O_RDWR | os.O_CREAT, 0o666)
    try:
        lock_descriptor(descriptor, poll_interval=0.002)
        try:
            yield
        finally:
            unlock_descriptor(descriptor)
    finally:
        os.close(descriptor)
