"""A line in the log for each request that was refused, failed or was slow."""

import logging
import time
from urllib.parse import quote

from starlette.types import ASGIApp, Message, Receive, Scope, Send

SLOW_SECONDS = 2

log = logging.getLogger(__name__)


class RequestLog:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        began = time.monotonic()

        async def send_and_note(message: Message) -> None:
            if message["type"] == "http.response.start":
                _note(scope, message["status"], time.monotonic() - began)
            await send(message)

        try:
            await self._app(scope, receive, send_and_note)
        except Exception:
            _note(scope, 500, time.monotonic() - began)
            raise


def _note(scope: Scope, status: int, seconds: float) -> None:
    if status >= 400 or seconds > SLOW_SECONDS:
        client = (scope.get("client") or "-")[0]
        level = logging.ERROR if status >= 500 else logging.INFO
        path = quote(scope["path"], errors="replace")  # so that it cannot begin a line of its own
        log.log(level, "%s %s %s: %d in %.2f s", client, scope["method"], path, status, seconds)
