"""Times each request inside the application's process, up to the first byte of a download."""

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


class Stopwatch:
    def __init__(self, app: ASGIApp) -> None:
        self._app, self._statements, self.last = app, 0, Cost(0, 0)

    @contextmanager
    def counting(self) -> Iterator[None]:
        event.listen(Engine, "before_cursor_execute", count := self._count)
        yield
        event.remove(Engine, "before_cursor_execute", count)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        wall, cpu, self._statements = time.perf_counter(), time.process_time(), 0
        begun = False

        async def send_the_first(message: Message) -> None:
            """The client then hangs up, which ends a download."""
            nonlocal begun
            if not begun:
                spent = time.perf_counter() - wall, time.process_time() - cpu
                self.last = Cost(1000 * spent[0], 1000 * spent[1], self._statements)
                begun = bool(message.get("body"))
                await send(message | {"more_body": False} if begun else message)

        await self._app(scope, receive, send_the_first)

    def _count(self, *_: object) -> None:
        self._statements += 1
