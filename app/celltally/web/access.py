"""The dependencies through which every route gets its session, user and project."""

from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Annotated, NamedTuple

from fastapi import Depends, Path, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from sqlalchemy.orm import Session

from celltally.db.tables import Project, User
from celltally.errors import ForbiddenError, NotSignedInError
from celltally.services import credentials, projects
from celltally.services.installation import Installation

SESSION_COOKIE = "celltally_session"
_bearer = HTTPBearer(auto_error=False, description="From the page /tokens or `celltally token`.")
_Token = Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]


async def _installation(request: Request) -> Installation:
    installation: Installation = request.app.state.installation
    return installation


Site = Annotated[Installation, Depends(_installation)]


async def _reader(request: Request) -> AsyncIterator[Session]:
    async with request.app.state.turns:
        with request.app.state.installation.database.read() as session:
            yield session


# One unchanging view of the database for the whole request, so it does not show the request's own
# writes. To write: `with site.database.write() as session`.
Reader = Annotated[Session, Depends(_reader)]


class _Visit(NamedTuple):
    user: User | None
    project: Project | None = None  # that the path's `{name}` names
    role: str | None = None

    def signed_in(self) -> User:
        if self.user is None:
            raise NotSignedInError(
                "Sign in, or send a valid token as `Authorization: Bearer TOKEN`."
            )
        return self.user

    def admitted(self, name: str, role: projects.Role) -> Project:
        self.signed_in()
        return projects.admit(name, self.project, self.role, role)


def _look_up(request: Request, session: Reader, bearer: _Token) -> _Visit:
    """All in one dependency, since each that blocks costs a change of threads."""
    kind: credentials.Kind = "token" if bearer else "session"
    secret = bearer.credentials if bearer else request.cookies.get(SESSION_COOKIE, "")
    if name := request.path_params.get("name"):
        return _Visit(*projects.visit(session, kind, secret, name))
    return _Visit(credentials.holder(session, kind, secret))


_LookedUp = Annotated[_Visit, Depends(_look_up)]


async def _caller(visit: _LookedUp) -> User | None:
    return visit.user


Caller = Annotated[User | None, Depends(_caller)]


async def _user(visit: _LookedUp) -> User:
    return visit.signed_in()


SignedIn = Annotated[User, Depends(_user)]


async def _administrator(user: SignedIn) -> User:
    if not user.is_admin:
        raise ForbiddenError("Only an administrator may do this.")
    return user


AsAdministrator = Annotated[User, Depends(_administrator)]


def _founder(session: Reader, user: SignedIn) -> User:
    if not projects.may_create(session, user):
        raise ForbiddenError("Only an administrator or a project's manager can make a project.")
    return user


Founder = Annotated[User, Depends(_founder)]


def _project_for(role: projects.Role) -> Callable[..., Awaitable[Project]]:
    async def open_project(name: str, visit: _LookedUp) -> Project:
        return visit.admitted(name, role)

    return open_project


# The project that the path's `{name}` names, for a caller who holds at least this role in it.
AsViewer = Annotated[Project, Depends(_project_for("viewer"))]
AsLabeller = Annotated[Project, Depends(_project_for("labeller"))]
AsManager = Annotated[Project, Depends(_project_for("manager"))]


async def _labelling(
    name: str, request: Request, bearer: _Token
) -> tuple[Installation, Project, User]:
    site: Installation = request.app.state.installation

    def look_up() -> _Visit:
        with site.database.read() as session:
            return _look_up(request, session, bearer)

    # A reader of SQLite waits for nobody, and is done sooner than a change of threads.
    visit = look_up() if site.database.file else await run_in_threadpool(look_up)
    return site, visit.admitted(name, "labeller"), visit.signed_in()


# For the calls that come most often. One dependency costs less than three, and it keeps no reader
# open while they wait to write, which would stop SQLite from beginning its log anew.
Labelling = Annotated[tuple[Installation, Project, User], Depends(_labelling)]

LARGEST_ID = 2**63 - 1
RowId = Annotated[int, Path(ge=0, le=LARGEST_ID)]


def address_of(request: Request, page: str, secret: str) -> str:
    """A one-time link, at the address by which its maker reached the server."""
    return f"{request.base_url}{page}/{secret}"


def set_session_cookie(request: Request, response: Response, secret: str) -> None:
    response.set_cookie(
        SESSION_COOKIE,
        secret,
        max_age=credentials.LIFETIME["session"],
        httponly=True,
        samesite="lax",
        secure=request.url.scheme == "https",
    )
