"""The web application."""

import mimetypes
from asyncio import Semaphore
from importlib.metadata import version

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from celltally.resources import STATIC
from celltally.services.installation import Installation
from celltally.web import api, pages
from celltally.web.failures import handle_failures
from celltally.web.logs import RequestLog
from celltally.web.security import Guard
from celltally.web.static_files import LastingFiles, lasting_address

# Python takes these from the Windows registry, where `.js` is often text/plain.
STATIC_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


def create_app(site: Installation) -> FastAPI:
    app = FastAPI(
        title="celltally",
        version=version("celltally"),
        openapi_url="/api/v1/openapi.json",
        docs_url=None,  # FastAPI's own pages load scripts from the internet
        redoc_url=None,
    )
    app.state.installation = site
    app.state.turns = Semaphore(site.database.most_readers)
    app.include_router(api.router)
    app.include_router(pages.router)
    for ending, kind in STATIC_TYPES.items():
        mimetypes.add_type(kind, ending)
    app.mount(lasting_address(), LastingFiles(directory=STATIC))
    app.mount("/static", StaticFiles(directory=STATIC), name="static")
    app.add_middleware(Guard, allowed_hosts=site.settings.host_names)
    app.add_middleware(RequestLog)
    handle_failures(app)
    return app
