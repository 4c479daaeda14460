"""An executor whose slots are the workers of a Dask cluster that shares the data folder."""

import logging
import pickle
import threading
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future, InvalidStateError
from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar

from celltally.compute.remote import ClusterError, Parcel, versions
from celltally.errors import InputError
from celltally.storage.folder import DataFolder

if TYPE_CHECKING:
    import distributed

P = ParamSpec("P")
R = TypeVar("R")
CONNECT_SECONDS = 5.0
RECOUNT_SECONDS = 1.0

log = logging.getLogger(__name__)


class Cluster(Executor):
    """It connects with its first task, and again after the scheduler was lost."""

    def __init__(self, address: str, folder: DataFolder, priority: int = 0) -> None:
        if not find_spec("distributed"):
            raise InputError("CELLTALLY_DASK_SCHEDULER needs celltally's extra `cluster`.")
        self._address, self._priority = address, priority
        self._parcel = partial(Parcel, folder, folder.identity(), versions())
        self._client: distributed.Client | None = None
        self._lock = threading.Lock()
        self._slots: int | None = None
        self._counted_at = float("-inf")

    def submit(self, function: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> Future[R]:
        parcel = self._parcel(pickle.dumps(partial(function, *args, **kwargs)))
        self.slots()  # which warns if there are none
        theirs = self._connected().submit(parcel.open, pure=False, priority=self._priority)
        ours: Future[R] = Future()
        ours.add_done_callback(lambda _: theirs.release())
        theirs.add_done_callback(partial(self._pass_on, ours))
        return ours

    def slots(self) -> int:
        """Workers come and go while a job runs."""
        if time.monotonic() > self._counted_at + RECOUNT_SECONDS:
            try:
                slots = sum(self._connected().nthreads().values())
            except OSError as error:
                raise self._unreachable() from error
            if slots != self._slots:
                level = logging.INFO if slots else logging.WARNING
                log.log(level, "The cluster has %s.", f"{slots} slots" if slots else "no workers")
            self._slots, self._counted_at = slots, time.monotonic()
        return self._slots or 0

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        """The cluster goes on, and forgets our tasks."""
        if self._client:
            with suppress(OSError, RuntimeError):  # it may be closing by itself already
                self._client.close(timeout=CONNECT_SECONDS)
            self._client = None

    def _connected(self) -> "distributed.Client":
        from distributed import Client

        with self._lock:
            if self._client is None or self._client.status != "running":
                self.shutdown()
                try:
                    self._client = Client(
                        self._address, timeout=CONNECT_SECONDS, set_as_default=False
                    )
                except (OSError, ValueError) as error:
                    raise self._unreachable() from error
            return self._client

    def _pass_on(self, ours: Future[Any], theirs: "distributed.Future[bytes]") -> None:
        with suppress(InvalidStateError):  # its job has stopped
            try:
                ours.set_result(self._result(theirs))
            except Exception as error:
                ours.set_exception(error)

    def _result(self, theirs: "distributed.Future[bytes]") -> object:
        from distributed import KilledWorker

        try:
            return pickle.loads(theirs.result())
        except KilledWorker as error:  # Dask has tried it on several workers
            raise BrokenExecutor from error
        except CancelledError as error:
            raise self._unreachable() from error

    def _unreachable(self) -> ClusterError:
        return ClusterError(
            f"The Dask scheduler at {self._address} cannot be reached. "
            "Start it, or correct CELLTALLY_DASK_SCHEDULER."
        )
