"""One-time links that let a person into a project, or into the installation."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from sqlalchemy.orm import Session

from celltally.db.tables import Credential, Membership, Project, User
from celltally.errors import ConflictError
from celltally.services import accounts, credentials, members, projects
from celltally.services.names import clean_name

Offered = projects.Role | Literal["administrator"] | None  # None is an account and no more


@dataclass(frozen=True)
class Invitation:
    id: int
    note: str
    project: Project | None
    role: str | None
    maker: User
    expires_at: float | None


def invite(
    session: Session, maker: User, project: Project | None, role: Offered, note: str = ""
) -> str:
    """Returns the link's secret."""
    return credentials.issue(
        session,
        "invitation",
        name=clean_name(note, "invitation") if note.strip() else "",
        maker_id=maker.id,
        project_id=project.id if project else None,
        role=role,
    )


def list_open(session: Session, project: Project | None = None) -> Sequence[Invitation]:
    """Those of one project, or all."""
    scope = {"project_id": project.id} if project else {}
    links = credentials.current(session, "invitation", **scope)
    return [_describe(session, link) for link in links if members.is_backed(session, link)]


def revoke(session: Session, invitation_id: int, project: Project | None = None) -> None:
    scope = {"project_id": project.id} if project else {}
    credentials.revoke_one(session, "invitation", invitation_id, **scope)


def read(session: Session, secret: str) -> Invitation:
    return _describe(session, members.check_link(session, "invitation", secret))


def adds_to(session: Session, invitation: Invitation, user: User) -> bool:
    """Whether this person would gain anything by it."""
    if invitation.project is None:
        return invitation.role == "administrator" and not user.is_admin
    held = projects.role_in(session, user, invitation.project)
    return members.rank(held) < members.rank(invitation.role)


def accept(session: Session, secret: str, user: User) -> Invitation:
    """For the person who is signed in. It never lowers a role, and is not spent in vain."""
    invitation, user = read(session, secret), session.get_one(User, user.id)
    if not adds_to(session, invitation, user):
        raise ConflictError("You already have all that this invitation gives.")
    _spend(session, secret, invitation, user)
    return invitation


def register(
    session: Session, secret: str, name: str, password_hash: str
) -> tuple[Invitation, User]:
    """For a new account: a name that is taken is refused, even if it has no password."""
    invitation = read(session, secret)
    user = accounts.add_account(session, name, password_hash)
    _spend(session, secret, invitation, user)
    return invitation, user


def _spend(session: Session, secret: str, invitation: Invitation, user: User) -> None:
    credentials.revoke(session, secret)
    if project := invitation.project:
        session.merge(Membership(project_id=project.id, user_id=user.id, role=invitation.role))
    elif invitation.role == "administrator":
        user.is_admin = True


def _describe(session: Session, link: Credential) -> Invitation:
    project = session.get(Project, link.project_id) if link.project_id else None
    maker = session.get_one(User, link.maker_id)
    return Invitation(link.id, link.name, project, link.role, maker, link.expires_at)
