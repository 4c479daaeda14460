"""How far an export has come, for the job that makes it and for the sweep."""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from celltally.storage.folder import DataFolder

T = TypeVar("T")
Listener = Callable[[int, int], None]  # of what is done, and the total. It may raise, to stop it
TELLING_SECONDS = 0.25
LONG_SECONDS = 20  # well within the time for which the sweep leaves replaced predictions


class Progress:
    """A long export reads the files of the moment it began at, so it tells the sweep when."""

    def __init__(self, folder: DataFolder, listener: Listener | None = None) -> None:
        self._folder, self._listener = folder, listener
        self._began, self._told = time.time(), time.monotonic()
        self._done = self._total = 0

    def expect(self, total: int) -> None:
        self._done, self._total = 0, total

    def advance(self, by: int = 1) -> None:
        self._done += by
        if (now := time.monotonic()) - self._told >= TELLING_SECONDS:
            self._told = now
            if time.time() - self._began >= LONG_SECONDS:
                self._folder.mark_reading(self._began)
            if self._listener:
                self._listener(min(self._done, self._total), self._total)

    def counting(self, items: Iterable[T], size: Callable[[T], int] = lambda _: 1) -> Iterator[T]:
        for item in items:
            yield item
            self.advance(size(item))
