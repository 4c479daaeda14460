"""An executor whose slots are separate processes, so that a crash takes only its own task."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor
from concurrent.futures import ThreadPoolExecutor as Threads
from multiprocessing.connection import Connection
from queue import LifoQueue
from typing import ParamSpec, TypeVar

from celltally.compute.threads import use_one_thread

P = ParamSpec("P")
R = TypeVar("R")


class Processes(Executor):
    """A slot's process starts with its first task. `niceness` lets others have the CPU first."""

    def __init__(self, slots: int, niceness: int = 0) -> None:
        self._threads, self._niceness = Threads(slots), niceness
        self._context = multiprocessing.get_context("spawn")
        # Children exit when this pipe closes: at shutdown, or because we were killed.
        self._their_end, self._our_end = self._context.Pipe(duplex=False)
        self._idle: LifoQueue[ProcessPoolExecutor] = LifoQueue()
        for _ in range(slots):
            self._idle.put(self._new_slot())

    def submit(self, function: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> Future[R]:
        return self._threads.submit(self._run, lambda slot: slot.submit(function, *args, **kwargs))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        """Ends running tasks too. They have saved nothing, and are run again later."""
        self._our_end.close()
        self._threads.shutdown(cancel_futures=True)
        while not self._idle.empty():
            self._idle.get().shutdown()
        self._their_end.close()

    def _run(self, start: Callable[[Executor], Future[R]]) -> R:
        slot = self._idle.get()
        try:
            return start(slot).result()
        except BrokenExecutor:
            slot.shutdown()
            slot = self._new_slot()
            raise
        finally:
            self._idle.put(slot)

    def _new_slot(self) -> ProcessPoolExecutor:
        return ProcessPoolExecutor(1, self._context, _prepare, (self._their_end, self._niceness))


def _prepare(lifeline: Connection, niceness: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    use_one_thread()
    if hasattr(os, "nice"):
        os.nice(niceness)
    threading.Thread(target=_exit_when_closed, args=(lifeline,), daemon=True).start()


def _exit_when_closed(lifeline: Connection) -> None:
    try:
        lifeline.poll(None)
    finally:
        os._exit(0)
