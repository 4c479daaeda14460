"""People and their passwords.

Hashing is slow on purpose, so `hash_password` and `check_password` take no session: call them
outside a write transaction. Signing in is `note_attempt`, `check_password`, `forget_attempts`.
"""

import secrets
import time
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from celltally import limits
from celltally.db.tables import SignInAttempt, User
from celltally.errors import ConflictError, InputError, NotSignedInError, ThrottledError
from celltally.services import credentials
from celltally.services.names import clean_name, folded

PASSWORD_LENGTH = 8
IMPORTED = "(imported)"  # holds the labels that came from files; nobody can sign in as it
DEFAULT = "admin"  # whom the command line acts as


def find_user(session: Session, name: str) -> User | None:
    return session.scalar(select(User).filter_by(folded_name=folded(name)))


def find_person(session: Session, name: str) -> User | None:
    return None if folded(name) == IMPORTED else find_user(session, name)


def add_account(session: Session, name: str, password_hash: str) -> User:
    if folded(name) in (IMPORTED, DEFAULT) or find_user(session, name):
        raise ConflictError(f"The name “{name}” is taken. Choose another, or sign in as it.")
    user = _add_user(session, name, is_admin=False)
    user.password_hash = password_hash
    return user


def administrator(session: Session, name: str) -> User:
    """The account of this name; a new one is an administrator with no password."""
    if folded(name) == IMPORTED:
        raise InputError(f"The name {IMPORTED} is reserved.")
    return find_user(session, name) or _add_user(session, name, is_admin=True)


def importer(session: Session) -> User:
    return find_user(session, IMPORTED) or _add_user(session, IMPORTED, is_admin=False)


def needs_setup(session: Session) -> bool:
    """Whether no administrator can sign in with a password yet."""
    able = select(User.id).where(User.is_admin, ~User.disabled, User.password_hash.is_not(None))
    return session.scalar(able.limit(1)) is None


def finish_setup(session: Session, secret: str, name: str, password_hash: str) -> User:
    """Spend the setup link on the first administrator."""
    credentials.use_link(session, "setup", secret)
    user = administrator(session, name)
    if not user.is_admin:  # or whoever had this account would become one too
        credentials.revoke_every_kind(session, user)
    user.is_admin, user.disabled = True, False
    set_password(session, user, password_hash)
    return user


def set_password(session: Session, user: User, password_hash: str) -> None:
    """Ends the person's sessions, and the links that could set another."""
    session.get_one(User, user.id).password_hash = password_hash
    credentials.revoke_all(session, "session", user)
    credentials.revoke_all(session, "reset", user)
    if user.is_admin:
        credentials.revoke_all(session, "setup")


def hash_password(password: str) -> str:
    if len(password) < PASSWORD_LENGTH:
        raise InputError(f"A password needs at least {PASSWORD_LENGTH} characters.")
    return PasswordHasher().hash(password)


def note_attempt(session: Session, name: str, address: str) -> User | None:
    """Count an attempt before its password is checked, so that parallel guesses count too."""
    too_old = time.time() - limits.SIGN_IN_WINDOW_SECONDS
    session.execute(delete(SignInAttempt).where(SignInAttempt.created_at < too_old))
    tried = session.scalars(select(SignInAttempt.folded_name).filter_by(address=address)).all()
    name = folded(name)[: limits.NAME_LENGTH]
    if tried.count(name) >= limits.SIGN_IN_FAILURES or len(tried) >= 10 * limits.SIGN_IN_FAILURES:
        minutes = limits.SIGN_IN_WINDOW_SECONDS // 60
        raise ThrottledError(f"Too many wrong passwords. Try again in {minutes} minutes.")
    session.add(SignInAttempt(folded_name=name, address=address))
    return find_user(session, name)


def check_password(user: User | None, password: str) -> User:
    """Takes as long for an unknown name as for a known one."""
    try:
        PasswordHasher().verify((user and user.password_hash) or _unguessable_hash(), password)
    except VerificationError:
        user = None
    if user is None:
        raise NotSignedInError("The name or the password is wrong.")
    return user


def forget_attempts(session: Session, user: User, address: str | None = None) -> None:
    """Those from one address, or from all."""
    tried = delete(SignInAttempt).filter_by(folded_name=user.folded_name)
    session.execute(tried if address is None else tried.filter_by(address=address))


def _add_user(session: Session, name: str, is_admin: bool) -> User:
    user = User(name=clean_name(name, "account"), folded_name=folded(name), is_admin=is_admin)
    session.add(user)
    session.flush()
    return user


@cache
def _unguessable_hash() -> str:
    return PasswordHasher().hash(secrets.token_bytes())
