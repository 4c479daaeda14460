"""The first administrator, signing in and out, and passwords."""

import re
from typing import Annotated

from fastapi import APIRouter, Form, Query, Request, Response

from celltally.db.tables import User
from celltally.errors import InputError, NotFoundError, NotSignedInError, ThrottledError
from celltally.services import accounts, credentials
from celltally.web.access import SESSION_COOKIE, Reader, SignedIn, Site, set_session_cookie
from celltally.web.pages.rendering import MENDABLE, go_to, render

router = APIRouter()
Text = Annotated[str, Form()]
Next = Annotated[str, Query(alias="next")]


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
        password_hash = _hash_confirmed(password, again)
        with site.database.write() as session:
            cookie = accounts.finish_setup(session, secret, name, password_hash)
    except MENDABLE as problem:
        return render("account/setup.html", problem, name=name)
    return _signed_in(request, cookie, "/")


@router.get("/enter/{secret}")
def enter(secret: str, request: Request, site: Site, reader: Reader, path: Next = "/") -> Response:
    try:
        with site.database.write() as session:
            user = credentials.use_link(session, "enter", secret)
            cookie = credentials.issue(session, "session", user)
    except NotFoundError:
        # The browser that was opened for them has spent the link that the console still shows.
        if credentials.holder(reader, "session", request.cookies.get(SESSION_COOKIE, "")):
            return go_to(_on_this_site(path))
        raise
    return _signed_in(request, cookie, path)


@router.get("/sign-in")
def sign_in_form(session: Reader) -> Response:
    return render("account/sign_in.html", needs_setup=accounts.needs_setup(session))


@router.post("/sign-in")
def sign_in(
    request: Request, site: Site, name: Text = "", password: Text = "", path: Next = "/"
) -> Response:
    try:
        user = _verify(request, site, name, password)
    except (NotSignedInError, ThrottledError) as problem:
        response = render("account/sign_in.html", problem, name=name)
        response.status_code = 429 if isinstance(problem, ThrottledError) else 401
        return response
    with site.database.write() as session:
        cookie = accounts.sign_in(session, user, _address(request))
    return _signed_in(request, cookie, path)


@router.post("/sign-out")
def sign_out(request: Request, site: Site) -> Response:
    with site.database.write() as session:
        credentials.revoke(session, request.cookies.get(SESSION_COOKIE, ""))
    response = go_to("/sign-in")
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
        password_hash = _hash_confirmed(password, again)
        if user.password_hash:
            _verify(request, site, user.name, current)
    except NotSignedInError:
        wrong = InputError("The current password is wrong.")
        return render("account/password.html", wrong, user=user)
    except MENDABLE as problem:
        return render("account/password.html", problem, user=user)
    with site.database.write() as session:
        cookie = accounts.set_password(session, user, password_hash)
    return _signed_in(request, cookie, "/password?saved=true")


def _verify(request: Request, site: Site, name: str, password: str) -> User:
    with site.database.write() as session:
        user = accounts.note_attempt(session, name, _address(request))
    return accounts.check_password(user, password)


def _address(request: Request) -> str:
    return request.client.host if request.client else ""


def _hash_confirmed(password: str, again: str) -> str:
    if password != again:
        raise InputError("The two passwords differ. Type them again.")
    return accounts.hash_password(password)


def _signed_in(request: Request, cookie: str, path: str) -> Response:
    response = go_to(_on_this_site(path))
    set_session_cookie(request, response, cookie)
    return response


def _on_this_site(path: str) -> str:
    """A browser reads `//host` and `/\\host` as another site."""
    return path if re.match(r"/(?![/\\])", path) else "/"
