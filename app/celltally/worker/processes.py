"""An executor whose slots are separate processes, so that a crash takes only its own task."""

import multiprocessing
import os
import pickle
import signal
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Executor, Future
from concurrent.futures import ThreadPoolExecutor as Threads
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from queue import LifoQueue
from typing import ParamSpec, TypeVar

from celltally.compute.threads import use_one_thread

P = ParamSpec("P")
R = TypeVar("R")
CONTEXT = multiprocessing.get_context("spawn")


class Processes(Executor):
    """A slot's process starts with its first task. `niceness` lets others have the CPU first."""

    def __init__(self, slots: int, niceness: int = 0) -> None:
        self._threads, self._niceness = Threads(slots), niceness
        # Children exit when this pipe closes: at shutdown, or because we were killed.
        self._their_end, self._our_end = CONTEXT.Pipe(duplex=False)
        self._idle: LifoQueue[_Slot | None] = LifoQueue()
        for _ in range(slots):
            self._idle.put(None)

    def submit(self, function: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> Future[R]:
        return self._threads.submit(self._run, partial(function, *args, **kwargs))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = True) -> None:
        """Ends running tasks too. They have saved nothing, and are run again later."""
        self._our_end.close()
        self._threads.shutdown(cancel_futures=True)
        while not self._idle.empty():
            if slot := self._idle.get():
                slot.close()
        self._their_end.close()

    def _run(self, task: Callable[[], R]) -> R:
        slot = self._idle.get()
        try:
            if slot and not slot.is_alive():  # even while it was idle, which is no task's fault
                slot.close()
                slot = None
            slot = slot or _Slot(self._their_end, self._niceness)
            return slot.run(task)
        finally:
            self._idle.put(slot)


class _Slot:
    """Not a ProcessPoolExecutor, which waits for ever if its process dies halfway through an
    answer, because it holds both ends of the pipe."""

    def __init__(self, lifeline: Connection, niceness: int) -> None:
        self._pipe, theirs = CONTEXT.Pipe()
        with theirs:
            given = (theirs, lifeline, niceness)
            self._process = CONTEXT.Process(target=_serve, args=given, daemon=True)
            self._process.start()
        self.is_alive = self._process.is_alive

    def run(self, task: Callable[[], R]) -> R:
        message = pickle.dumps(task)
        try:
            self._pipe.send_bytes(message)
            answer = self._pipe.recv_bytes()
        except (EOFError, OSError) as error:
            self.close()
            raise BrokenExecutor("A task's process died.") from error
        result: R
        result, failure = pickle.loads(answer)
        if failure:
            raise failure
        return result

    def close(self) -> None:
        self._pipe.close()
        self._process.kill()
        self._process.join()


def _serve(pipe: Connection, lifeline: Connection, niceness: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    use_one_thread()
    if hasattr(os, "nice"):
        os.nice(niceness)
    threading.Thread(target=_exit_when_closed, args=(lifeline,), daemon=True).start()
    with suppress(EOFError, OSError):  # the parent has gone
        while True:
            pipe.send_bytes(_answer(pipe.recv_bytes()))


def _answer(message: bytes) -> bytes:
    try:
        return pickle.dumps((pickle.loads(message)(), None))
    except Exception as error:
        error.add_note(f"In the task's process:\n{traceback.format_exc()}")
        return pickle.dumps((None, error))


def _exit_when_closed(lifeline: Connection) -> None:
    try:
        lifeline.poll(None)
    finally:
        os._exit(0)
