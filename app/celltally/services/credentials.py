"""Sessions, API tokens and one-time links: random secrets, of which only the hash is stored."""

import hashlib
import secrets
import time
from typing import Literal

from sqlalchemy import ColumnElement, delete, select
from sqlalchemy.orm import Session

from celltally.db.tables import Credential, User
from celltally.errors import NotFoundError

Kind = Literal["session", "token", "setup", "enter"]
DAY = 24 * 3600
LIFETIME: dict[Kind, int] = {"session": 30 * DAY, "setup": DAY, "enter": DAY}


def issue(session: Session, kind: Kind, user: User | None = None) -> str:
    secret, now = secrets.token_hex(32), time.time()
    session.execute(delete(Credential).where(Credential.expires_at < now))
    expires_at = now + LIFETIME[kind] if kind in LIFETIME else None
    user_id = user.id if user else None
    session.add(Credential(digest=_hash(secret), kind=kind, user_id=user_id, expires_at=expires_at))
    return secret


def holder(session: Session, kind: Kind, secret: str) -> User | None:
    return session.scalar(select(User).join(Credential).where(_valid(kind, secret)))


def check_link(session: Session, kind: Kind, secret: str) -> Credential:
    link = session.scalar(select(Credential).where(_valid(kind, secret)))
    if link is None:
        raise NotFoundError("This link has been used or is too old. Start celltally again.")
    return link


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


def _valid(kind: Kind, secret: str) -> ColumnElement[bool]:
    current = Credential.expires_at.is_(None) | (Credential.expires_at > time.time())
    return (Credential.digest == _hash(secret)) & (Credential.kind == kind) & current


def _hash(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
