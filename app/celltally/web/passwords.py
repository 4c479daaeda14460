"""The steps with passwords that pages and REST calls share. Hashing stays outside transactions."""

from fastapi import Request

from celltally.db.tables import User
from celltally.errors import InputError, NotSignedInError
from celltally.services import accounts
from celltally.services.installation import Installation


def verify(request: Request, site: Installation, name: str, password: str) -> User:
    address = request.client.host if request.client else ""
    with site.database.write() as session:
        named = accounts.note_attempt(session, name, address)
    user = accounts.check_password(named, password)
    with site.database.write() as session:
        accounts.forget_attempts(session, user, address)
    return user


def change(request: Request, site: Installation, user: User, current: str, password: str) -> None:
    password_hash = accounts.hash_password(password)
    try:
        if user.password_hash:
            verify(request, site, user.name, current)
    except NotSignedInError as error:
        raise InputError("The current password is wrong.") from error
    with site.database.write() as session:
        accounts.set_password(session, user, password_hash)


def confirmed(password: str, again: str) -> str:
    if password != again:
        raise InputError("The two passwords differ. Type them again.")
    return password
