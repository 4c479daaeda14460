"""Checks that every request passes before it reaches a route, and headers on every answer."""

import re
from collections.abc import Sequence
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from celltally import limits

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data: blob:; object-src 'none'; base-uri 'none'; "
        "form-action 'self'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "private, no-cache",
}
# Exactly this route: any other holds its whole body in memory before it asks who is calling.
UPLOAD_PATH = re.compile(r"/api/v1/projects/[^/]+/imports/[^/]+/files")


class Guard:
    def __init__(self, app: ASGIApp, allowed_hosts: Sequence[str]) -> None:
        self._app, self._hosts = app, {"localhost", *allowed_hosts}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers = Headers(scope=scope)
        app = self._refusal(scope["method"], headers) or self._app
        return await app(scope, _limited(scope, headers, receive), _with_headers(send))

    def _refusal(self, method: str, headers: Headers) -> JSONResponse | None:
        if not self._is_our_host(headers.get("host", "")):
            detail = "This host name is not allowed. Add it to CELLTALLY_ALLOWED_HOSTS."
            return JSONResponse({"detail": detail}, 400)
        if method not in ("GET", "HEAD", "OPTIONS") and _from_another_site(headers):
            return JSONResponse({"detail": "Requests from other sites are refused."}, 403)
        return None

    def _is_our_host(self, host: str) -> bool:
        """DNS rebinding points a stranger's *name* at this server, so a bare address is safe."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return name in self._hosts or bool(ip_address(name))
        except ValueError:
            return False


def _from_another_site(headers: Headers) -> bool:
    """A browser always sends one of these headers. Other clients carry no cookie of a victim's."""
    if "sec-fetch-site" in headers:
        return headers["sec-fetch-site"] not in ("same-origin", "none")
    if "origin" in headers:
        return headers["origin"].partition("://")[2] != headers["host"]
    return False


def _limited(scope: Scope, headers: Headers, receive: Receive) -> Receive:
    is_upload = scope["method"] == "PUT" and UPLOAD_PATH.fullmatch(scope["path"])
    limit = limits.UPLOAD_BYTES if is_upload else limits.REQUEST_BYTES
    announced, received = int(headers.get("content-length", 0)), 0
    too_large = HTTPException(413, f"This is larger than the limit of {limit // 2**20:,} MB.")

    async def receive_within_limit() -> Message:
        nonlocal received
        if announced > limit:
            raise too_large
        message = await receive()
        received += len(message.get("body", b""))
        if received > limit:
            raise too_large
        return message

    return receive_within_limit


def _with_headers(send: Send) -> Send:
    async def send_with_headers(message: Message) -> None:
        if message["type"] == "http.response.start":
            headers = MutableHeaders(scope=message)
            for name, value in HEADERS.items():
                headers.setdefault(name, value)
        await send(message)

    return send_with_headers
