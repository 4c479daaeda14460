"""Sessions, API tokens and one-time links: random secrets, of which only the hash is stored."""

import hashlib
import secrets
import time
from collections.abc import Sequence
from typing import Literal

from sqlalchemy import bindparam, delete, select
from sqlalchemy.orm import Session

from celltally.db.tables import Credential, User
from celltally.errors import ForbiddenError, NotFoundError

Kind = Literal["session", "token", "setup", "enter", "invitation", "reset"]
DAY = 24 * 3600
LIFETIME: dict[Kind, int] = {
    "session": 30 * DAY,
    "setup": DAY,
    "enter": DAY,
    "invitation": 7 * DAY,
    "reset": DAY,
}
_IN_TIME = Credential.expires_at.is_(None) | (
    Credential.expires_at > bindparam("now", callable_=time.time)
)
_VALID = _IN_TIME, Credential.kind == bindparam("kind"), Credential.digest == bindparam("digest")
HOLDER = select(User).join(Credential, Credential.user_id == User.id).where(*_VALID, ~User.disabled)


def issue(session: Session, kind: Kind, user: User | None = None, **columns: object) -> str:
    if user and session.get_one(User, user.id).disabled:
        raise ForbiddenError(f"The account {user.name} is disabled. Ask an administrator.")
    secret, now = secrets.token_hex(32), time.time()
    session.execute(delete(Credential).where(Credential.expires_at < now))
    columns["expires_at"] = now + LIFETIME[kind] if kind in LIFETIME else None
    columns["user_id"] = user.id if user else None
    session.add(Credential(digest=_hash(secret), kind=kind, **columns))
    return secret


def holder(session: Session, kind: Kind, secret: str) -> User | None:
    return session.scalar(HOLDER, presented(kind, secret))


def presented(kind: Kind, secret: str) -> dict[str, str]:
    """The parameters of `HOLDER`."""
    return {"kind": kind, "digest": _hash(secret)}


def current(session: Session, kind: Kind, **columns: int) -> Sequence[Credential]:
    """The newest first."""
    query = select(Credential).filter_by(kind=kind, **columns).where(_IN_TIME)
    return session.scalars(query.order_by(Credential.id.desc())).all()


def check_link(session: Session, kind: Kind, secret: str) -> Credential:
    link = session.scalar(select(Credential).where(*_VALID), presented(kind, secret))
    if link is None:
        raise dead_link(kind)
    return link


def dead_link(kind: Kind) -> NotFoundError:
    if kind in ("setup", "enter"):
        return NotFoundError("This link has been used or is too old. Start celltally again.")
    return NotFoundError("This link has been used, was revoked or is too old. Ask for a new one.")


def use_link(session: Session, kind: Kind, secret: str) -> User | None:
    """Spend a one-time link, and return whom it was made for."""
    link = check_link(session, kind, secret)
    session.delete(link)
    return session.get(User, link.user_id) if link.user_id else None


def revoke(session: Session, secret: str) -> None:
    session.execute(delete(Credential).where(Credential.digest == _hash(secret)))


def revoke_all(session: Session, kind: Kind, user: User | None = None) -> None:
    user_id = user.id if user else None
    session.execute(delete(Credential).filter_by(kind=kind, user_id=user_id))


def revoke_every_kind(session: Session, user: User) -> None:
    session.execute(delete(Credential).filter_by(user_id=user.id))


def revoke_made_by(session: Session, user: User) -> None:
    session.execute(delete(Credential).filter_by(maker_id=user.id))


def revoke_one(session: Session, kind: Kind, credential_id: int, **columns: int) -> None:
    found = current(session, kind, id=credential_id, **columns)
    if not found:
        raise NotFoundError(f"There is no such {kind}.")
    session.delete(found[0])


def _hash(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
