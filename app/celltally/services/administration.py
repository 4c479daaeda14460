"""What administrators do with other people's accounts."""

from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from celltally.db.tables import User
from celltally.errors import ConflictError, NotFoundError
from celltally.services import accounts, credentials, members


def list_accounts(session: Session) -> Sequence[User]:
    people = select(User).where(User.folded_name != accounts.IMPORTED)
    return session.scalars(people.order_by(User.folded_name)).all()


def administrators(session: Session) -> Sequence[User]:
    active = select(User).filter_by(is_admin=True, disabled=False)
    return session.scalars(active.order_by(User.folded_name)).all()


def get_account(session: Session, user_id: int) -> User:
    user = session.get(User, user_id)
    if user is None or user.folded_name == accounts.IMPORTED:
        raise NotFoundError("There is no such account.")
    return user


def change_account(
    session: Session, user_id: int, administrator: bool | None = None, disabled: bool | None = None
) -> User:
    """A disabled account keeps its labels and memberships, and loses every way in."""
    user = get_account(session, user_id)
    if (administrator is False or disabled) and _is_last_administrator(session, user):
        raise ConflictError(
            f"{user.name} is the last administrator who can sign in. Make another one first."
        )
    user.is_admin = user.is_admin if administrator is None else administrator
    user.disabled = user.disabled if disabled is None else disabled
    if user.disabled:
        credentials.revoke_every_kind(session, user)
    members.end_lost_rights(session, user)
    return user


def start_reset(session: Session, user: User, maker: User | None = None) -> str:
    """Returns the secret of a link that replaces any earlier one. Until it is used, all stays."""
    credentials.revoke_all(session, "reset", user)
    return credentials.issue(session, "reset", user, maker_id=maker.id if maker else None)


def account_to_reset(session: Session, secret: str) -> User:
    return session.get_one(User, members.check_link(session, "reset", secret).user_id)


def finish_reset(session: Session, secret: str, password_hash: str) -> User:
    """The account may have been stolen, so every way in that it could have made ends too."""
    user = account_to_reset(session, secret)
    credentials.revoke_every_kind(session, user)
    credentials.revoke_made_by(session, user)
    accounts.set_password(session, user, password_hash)
    accounts.forget_attempts(session, user)
    return user


def _is_last_administrator(session: Session, user: User) -> bool:
    """One with only a token cannot open the pages, so does not replace one with a password."""
    active = administrators(session)
    return [user] in (list(active), [each for each in active if each.password_hash])
