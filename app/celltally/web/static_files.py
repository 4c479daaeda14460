"""Scripts and styles at an address that changes when any of them does, so browsers keep them."""

from functools import cache
from hashlib import sha256
from typing import Any

from fastapi import Response
from fastapi.staticfiles import StaticFiles
from jinja2.ext import Extension

from celltally.resources import STATIC


@cache
def lasting_address() -> str:
    """A folder and not a query, because scripts import their neighbours by relative names."""
    digest = sha256()
    for path in sorted(STATIC.rglob("*.*")):
        digest.update(path.name.encode() + path.read_bytes())
    return f"/static/{digest.hexdigest()[:12]}"


class LastingFiles(StaticFiles):
    def file_response(self, *given: Any, **more: Any) -> Response:
        response = super().file_response(*given, **more)
        response.headers["Cache-Control"] = "max-age=31536000, immutable"
        return response


class LastingAddresses(Extension):
    """Templates just write `/static/`."""

    def preprocess(self, source: str, name: str | None, filename: str | None = None) -> str:
        return source.replace('="/static/', f'="{lasting_address()}/')
