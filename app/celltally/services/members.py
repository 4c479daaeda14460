"""Who is in a project, and what ends when a person loses a role."""

from dataclasses import dataclass
from typing import get_args

from sqlalchemy import select
from sqlalchemy.orm import Session

from celltally.db.tables import Credential, Lease, Membership, Project, User
from celltally.errors import ConflictError, InputError, NotFoundError
from celltally.services import accounts, credentials, leases, projects


@dataclass(frozen=True)
class Member:
    id: int
    name: str
    role: str
    administrator: bool
    disabled: bool


def rank(role: str | None) -> int:
    return [None, *get_args(projects.Role)].index(role)


def list_members(session: Session, project: Project) -> list[Member]:
    query = (
        select(User.id, User.name, Membership.role, User.is_admin, User.disabled)
        .join(Membership)
        .where(Membership.project_id == project.id)
    )
    return [Member(*row) for row in session.execute(query.order_by(User.folded_name))]


def add_member(session: Session, project: Project, name: str, role: projects.Role) -> None:
    user = accounts.find_person(session, name)
    if user is None or user.disabled:
        raise InputError(f"No active account is named “{name}”. Invite them with a link instead.")
    if session.get(Membership, (project.id, user.id)):
        raise ConflictError(f"{user.name} is a member already.")
    session.add(Membership(project_id=project.id, user_id=user.id, role=role))


def set_role(
    session: Session, project: Project, by: User, user_id: int, role: projects.Role | None
) -> None:
    """No role removes the member. Their labels stay, under their name."""
    membership = session.get(Membership, (project.id, user_id))
    if membership is None:
        raise NotFoundError("There is no such member.")
    if role != "manager" and not by.is_admin and _managers(session, project) == [user_id]:
        raise ConflictError("A project needs a manager. Make someone else one first.")
    if role:
        membership.role = role
    else:
        session.delete(membership)
    session.flush()
    end_lost_rights(session, session.get_one(User, user_id))


def end_lost_rights(session: Session, user: User) -> None:
    """Give back the cells that this person may no longer label, and end the links they made."""
    leased = select(Lease.project_id).filter_by(user_id=user.id)
    for project in session.scalars(select(Project).where(Project.id.in_(leased))).all():
        if not _holds(session, user, project, "labeller"):
            leases.release(session, project, user)
    for link in session.scalars(select(Credential).filter_by(maker_id=user.id)).all():
        if not is_backed(session, link):
            session.delete(link)


def check_link(session: Session, kind: credentials.Kind, secret: str) -> Credential:
    """Also refuses a link that was made at the moment when its maker lost the right to."""
    link = credentials.check_link(session, kind, secret)
    if not is_backed(session, link):
        raise credentials.dead_link(kind)
    return link


def is_backed(session: Session, link: Credential) -> bool:
    """Whether its maker could still give what the link gives."""
    if link.maker_id is None:  # made on the command line
        return True
    maker = session.get_one(User, link.maker_id)
    if link.project_id is None:
        return maker.is_admin and not maker.disabled
    project = session.get_one(Project, link.project_id)
    return project.deleted_at is None and _holds(session, maker, project, "manager")


def _holds(session: Session, user: User, project: Project, role: projects.Role) -> bool:
    return not user.disabled and rank(projects.role_in(session, user, project)) >= rank(role)


def _managers(session: Session, project: Project) -> list[int]:
    listed = list_members(session, project)
    return [member.id for member in listed if member.role == "manager" and not member.disabled]
