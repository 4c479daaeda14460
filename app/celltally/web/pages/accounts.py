"""The first administrator, signing in and out, and passwords."""

import re
from typing import Annotated

from fastapi import APIRouter, Form, Query, Request, Response

from celltally.db.tables import User
from celltally.errors import ForbiddenError, NotFoundError, NotSignedInError, ThrottledError
from celltally.services import accounts, credentials
from celltally.web import passwords
from celltally.web.access import SESSION_COOKIE, Reader, SignedIn, Site, set_session_cookie
from celltally.web.pages.rendering import MENDABLE, go_to, render

router = APIRouter()
Text = Annotated[str, Form()]
Next = Annotated[str, Query(alias="next")]
REFUSALS = {NotSignedInError: 401, ForbiddenError: 403, ThrottledError: 429}


@router.get("/setup/{secret}")
def setup_form(secret: str, session: Reader) -> Response:
    credentials.check_link(session, "setup", secret)
    return render("account/setup.html")


@router.post("/setup/{secret}")
def set_up(
    secret: str,
    request: Request,
    site: Site,
    reader: Reader,
    name: Text = "",
    password: Text = "",
    again: Text = "",
) -> Response:
    credentials.check_link(reader, "setup", secret)
    try:
        password_hash = accounts.hash_password(passwords.confirmed(password, again))
        with site.database.write() as session:
            user = accounts.finish_setup(session, secret, name, password_hash)
    except MENDABLE as problem:
        return render("account/setup.html", problem, name=name)
    return signed_in(request, site, user, "/")


@router.get("/enter/{secret}")
def enter(secret: str, request: Request, site: Site, reader: Reader, path: Next = "/") -> Response:
    try:
        with site.database.write() as session:
            user = credentials.use_link(session, "enter", secret)
    except NotFoundError:
        # The browser that was opened for them has spent the link that the console still shows.
        if credentials.holder(reader, "session", request.cookies.get(SESSION_COOKIE, "")):
            return go_to(_on_this_site(path))
        raise
    return signed_in(request, site, user, path)


@router.get("/sign-in")
def sign_in_form(session: Reader) -> Response:
    return render("account/sign_in.html", needs_setup=accounts.needs_setup(session))


@router.post("/sign-in")
def sign_in(
    request: Request, site: Site, name: Text = "", password: Text = "", path: Next = "/"
) -> Response:
    try:
        return signed_in(request, site, passwords.verify(request, site, name, password), path)
    except (NotSignedInError, ForbiddenError, ThrottledError) as problem:
        response = render("account/sign_in.html", problem, name=name)
        response.status_code = REFUSALS[type(problem)]
        return response


@router.post("/sign-out")
def sign_out(request: Request, site: Site, path: Next = "/sign-in") -> Response:
    with site.database.write() as session:
        credentials.revoke(session, request.cookies.get(SESSION_COOKIE, ""))
    response = go_to(_on_this_site(path))
    response.delete_cookie(SESSION_COOKIE)
    return response


@router.get("/password")
def password_form(user: SignedIn, saved: bool = False) -> Response:
    return render("account/password.html", user=user, saved=saved)


@router.post("/password")
def change_password(
    request: Request,
    site: Site,
    user: SignedIn,
    current: Text = "",
    password: Text = "",
    again: Text = "",
) -> Response:
    try:
        passwords.change(request, site, user, current, passwords.confirmed(password, again))
    except MENDABLE as problem:
        return render("account/password.html", problem, user=user)
    return signed_in(request, site, user, "/password?saved=true")


def signed_in(request: Request, site: Site, user: User | None, path: str) -> Response:
    with site.database.write() as session:
        cookie = credentials.issue(session, "session", user)
    response = go_to(_on_this_site(path))
    set_session_cookie(request, response, cookie)
    return response


def shown_once(page: Response) -> Response:
    """A page with a secret on it must not come back from the browser's history."""
    page.headers["Cache-Control"] = "no-store"
    return page


def _on_this_site(path: str) -> str:
    """A browser reads `//host` and `/\\host` as another site."""
    return path if re.match(r"/(?![/\\])", path) else "/"
