"""Leases keep two people off one cell, and remember what each was shown."""

import time
from collections.abc import Sequence

from sqlalchemy import ColumnElement, bindparam, delete, insert, update
from sqlalchemy.orm import Session

from celltally.db.tables import Lease, Project, User
from celltally.services import audits
from celltally.services.audits import Held

SECONDS = 15 * 60

_GRANT = insert(Lease)
_END = delete(Lease).returning(*(getattr(Lease, name) for name in Held._fields))
_LAPSED = _END.where(Lease.project_id == bindparam("project"), Lease.expires_at < bindparam("now"))
_ANSWERED = _END.where(Lease.cell_id.in_(bindparam("cells")), Lease.user_id == bindparam("user"))


def grant(session: Session, project: Project, leases: Sequence[Held]) -> None:
    if leases:
        until = {"expires_at": time.time() + SECONDS}
        session.connection().execute(_GRANT, [lease._asdict() | until for lease in leases])
        audits.note_offered(session, project, leases)


def renew(session: Session, project: Project, user: User) -> None:
    """Leases that have lapsed are still the holder's until someone else asks for cells."""
    held = update(Lease).filter_by(project_id=project.id, user_id=user.id)
    session.execute(held.values(expires_at=time.time() + SECONDS))


def release(session: Session, project: Project, user: User) -> None:
    end(session, project, Lease.user_id == user.id)


def end(session: Session, project: Project, which: ColumnElement[bool]) -> None:
    ended = session.connection().execute(_END.where(Lease.project_id == project.id, which))
    audits.note_unlabelled(session, project, list(map(Held._make, ended)))


def end_lapsed(session: Session, project: Project) -> None:
    ended = session.connection().execute(_LAPSED, {"project": project.id, "now": time.time()})
    audits.note_unlabelled(session, project, list(map(Held._make, ended)))


def end_answered(session: Session, user: User, cells: Sequence[int]) -> list[Held]:
    ended = session.connection().execute(_ANSWERED, {"cells": cells, "user": user.id})
    return list(map(Held._make, ended))
