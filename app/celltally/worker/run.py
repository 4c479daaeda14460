"""What a job's steps use while it runs: its tasks, its progress and its right to write."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, wait
from contextlib import contextmanager, suppress
from typing import TypeVar

from sqlalchemy.orm import Session

from celltally.db.tables import Job, Project
from celltally.services.installation import Installation
from celltally.worker import ledger
from celltally.worker.cluster import Cluster

T = TypeVar("T")
R = TypeVar("R")


class StoppedError(Exception):
    """The job was cancelled, passed to another worker, or its worker is shutting down."""


class Run:
    def __init__(self, site: Installation, job: Job, executor: Executor) -> None:
        self.site, self.folder, self.job = site, site.folder, job
        self.stopped = threading.Event()
        self._executor = executor

    def project(self, session: Session) -> Project:
        return session.get_one(Project, self.job.project_id)

    def read(self) -> Session:
        return self.site.database.read()

    @contextmanager
    def write(self, advance: int = 0) -> Iterator[Session]:
        """Only while the claim holds, so no work is ever saved twice or after a cancel."""
        with self.site.database.write() as session:
            row = session.get(Job, self.job.id)  # gone if its project was deleted for good
            if row is None or row.claim != self.job.claim:
                raise StoppedError
            row.done += advance
            yield session

    def heed_stop(self, *_progress: int) -> None:
        if self.stopped.is_set():
            raise StoppedError

    def row(self, session: Session) -> Job:
        return session.get_one(Job, self.job.id)

    def begin_step(self, step: str, total: int = 0) -> None:
        with self.write() as session:
            row = self.row(session)
            row.step, row.done, row.total = step, 0, total

    def finish(self, session: Session, then: Job | None = None) -> None:
        """Call it in the transaction that saves the last result."""
        row = self.row(session)
        row.next_id = then.id if then else None
        ledger.end(row, "done")

    def call(self, task: Callable[[], R]) -> R:
        return self._result(self._executor.submit(task))

    def map(self, task: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        return (self._result(future) for _, future in self._submit_ahead(task, items))

    def map_batches(
        self,
        task: Callable[[Sequence[T]], R],
        batches: Iterable[Sequence[T]],
        crashed: Callable[[T], R],
    ) -> Iterator[tuple[int, R]]:
        """Each result, with the number of items that it covers.

        A batch whose process died is first tried again whole, which keeps its files few. Then it
        goes an item at a time, and `crashed` gives the result of an item that keeps killing its
        process. One bad file then cannot stop the rest.
        """
        for batch, future in self._submit_ahead(task, batches):
            try:
                yield len(batch), self._or_once_more(future, task, batch)
            except (BrokenExecutor, MemoryError):
                yield from ((1, self._alone(task, item, crashed)) for item in batch)

    def _or_once_more(self, future: Future[R], task: Callable[[T], R], given: T) -> R:
        with suppress(BrokenExecutor, MemoryError):
            return self._result(future)
        return self._result(self._executor.submit(task, given))

    def _alone(self, task: Callable[[Sequence[T]], R], item: T, crashed: Callable[[T], R]) -> R:
        for _ in range(ledger.MOST_FAILURES):
            with suppress(BrokenExecutor, MemoryError):
                return self._result(self._executor.submit(task, [item]))
        return crashed(item)

    def _submit_ahead(
        self, task: Callable[[T], R], items: Iterable[T]
    ) -> Iterator[tuple[T, Future[R]]]:
        """In order, so that ids do not depend on timing; few ahead, so that jobs take turns."""
        pending: deque[tuple[T, Future[R]]] = deque()
        try:
            for item in items:
                pending.append((item, self._executor.submit(task, item)))
                while len(pending) >= 2 * self._slots():
                    yield pending.popleft()
            while pending:
                yield pending.popleft()
        finally:
            for _, future in pending:
                future.cancel()

    def _slots(self) -> int:
        remote = self._executor.slots() if isinstance(self._executor, Cluster) else 0
        return max(remote, self.site.settings.workers)

    def _result(self, future: Future[R]) -> R:
        while not self.stopped.is_set():
            if wait([future], timeout=0.1).done:
                return future.result()
        future.cancel()
        raise StoppedError
