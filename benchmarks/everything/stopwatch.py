"""Times each request inside the application's process, to its first byte and to its last."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from sqlalchemy import Engine, event
from starlette.types import ASGIApp, Message, Receive, Scope, Send


class Cost(NamedTuple):
    wall: float  # ms
    cpu: float
    statements: int | None = None
    first: float | None = None  # ms until the first byte
    size: int | None = None  # bytes
    whole: bool = True  # or the client hung up


class Stopwatch:
    def __init__(self, app: ASGIApp, patience: float) -> None:
        """The client hangs up on an answer that is still coming after `patience` seconds."""
        self._app, self._patience, self._statements, self.last = app, patience, 0, Cost(0, 0)

    @contextmanager
    def counting(self) -> Iterator[None]:
        event.listen(Engine, "before_cursor_execute", count := self._count)
        yield
        event.remove(Engine, "before_cursor_execute", count)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        wall, cpu, self._statements = time.perf_counter(), time.process_time(), 0
        self.last, streamed = Cost(0, 0, size=0), False

        async def time_and_send(message: Message) -> None:
            nonlocal streamed
            if message["type"] == "http.response.start":
                streamed = b"content-length" not in dict(message["headers"])
                await send(message)
            elif self.last.whole:
                self._note(message, time.perf_counter() - wall, time.process_time() - cpu)
                more = message.get("more_body", False) and self.last.whole
                # The client would keep gigabytes in its memory.
                await send(message | {"more_body": more} | ({"body": b""} if streamed else {}))

        await self._app(scope, receive, time_and_send)

    def _note(self, piece: Message, wall: float, cpu: float) -> None:
        first = self.last.first if self.last.size else 1000 * wall
        size = (self.last.size or 0) + len(piece.get("body", b""))
        whole = wall < self._patience or not piece.get("more_body")
        self.last = Cost(1000 * wall, 1000 * cpu, self._statements, first, size, whole)

    def _count(self, *_: object) -> None:
        self._statements += 1
