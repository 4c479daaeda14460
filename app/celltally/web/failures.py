"""Errors as answers: one sentence, in JSON for the API and on a page for people."""

import logging
from urllib.parse import urlencode

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse, RedirectResponse
from sqlalchemy.exc import DataError, DBAPIError
from starlette.exceptions import HTTPException

from celltally import errors
from celltally.db.trouble import trouble
from celltally.resources import STATIC
from celltally.web.pages import error_page

STATUS = {
    errors.TooLargeError: 413,
    errors.NotFoundError: 404,
    errors.ConflictError: 409,
    errors.UnlinkedError: 409,
    errors.NotSignedInError: 401,
    errors.ForbiddenError: 403,
    errors.ThrottledError: 429,
}

log = logging.getLogger(__name__)


def handle_failures(app: FastAPI) -> None:
    @app.exception_handler(errors.CelltallyError)
    def ours(request: Request, error: errors.CelltallyError) -> Response:
        if isinstance(error, errors.NotSignedInError) and not _is_api(request):
            return _to_sign_in(request)
        if isinstance(error, errors.UnlinkedError) and _is_for_a_picture(request):
            return FileResponse(STATIC / "unlinked.svg", 409, {"Cache-Control": "no-store"})
        return _answer(request, STATUS.get(type(error), 422), str(error))

    @app.exception_handler(HTTPException)
    def refused(request: Request, error: HTTPException) -> Response:
        response = _answer(request, error.status_code, error.detail)
        response.headers.update(error.headers or {})
        return response

    @app.exception_handler(RequestValidationError)
    def malformed(request: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        return _answer(request, 422, f"{'.'.join(map(str, first['loc']))}: {first['msg']}.")

    @app.exception_handler(OSError)
    @app.exception_handler(DBAPIError)
    def in_trouble(request: Request, error: Exception) -> Response:
        if isinstance(error, DataError):  # Postgres stores no NUL character
            return _answer(request, 422, "That text or number cannot be stored.")
        if (cause := trouble(error)) is None:
            raise error
        log.error("%s", cause)
        response = _answer(request, 503, cause)
        response.headers["Retry-After"] = "5"
        return response

    @app.exception_handler(Exception)
    def unexpected(request: Request, _: Exception) -> Response:
        return _answer(request, 500, "Something went wrong. The server's log has the details.")


def _is_for_a_picture(request: Request) -> bool:
    """Where a page shows a picture, only another picture can say what is wrong."""
    return "image/svg+xml" in request.headers.get("accept", "")


def _is_api(request: Request) -> bool:
    return request.url.path.startswith("/api/")


def _follows_a_link(request: Request) -> bool:
    """A page's link to a download. Only a browser's window asks for XHTML."""
    return "application/xhtml+xml" in request.headers.get("accept", "")


def _answer(request: Request, status: int, message: str) -> Response:
    message = message.encode(errors="replace").decode()  # it may quote a lone surrogate
    if not _is_api(request) or _follows_a_link(request):
        return error_page(request, status, message)
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    return JSONResponse({"detail": message}, status, headers)


def _to_sign_in(request: Request) -> Response:
    if "hx-request" in request.headers:  # a fragment: htmx would put the form inside the page
        return Response(headers={"HX-Refresh": "true"})
    back = request.scope["raw_path"].decode("latin-1") if request.method == "GET" else "/"
    return RedirectResponse(f"/sign-in?{urlencode({'next': back})}", 303)
