"""A person's own API tokens."""

from collections.abc import Sequence

from sqlalchemy.orm import Session

from celltally.db.tables import Credential, User
from celltally.services import credentials
from celltally.services.names import clean_name


def make_token(session: Session, user: User, name: str) -> str:
    return credentials.issue(session, "token", user, name=clean_name(name, "token"))


def list_tokens(session: Session, user: User) -> Sequence[Credential]:
    return credentials.current(session, "token", user_id=user.id)


def revoke_token(session: Session, user: User, token_id: int) -> None:
    credentials.revoke_one(session, "token", token_id, user_id=user.id)
