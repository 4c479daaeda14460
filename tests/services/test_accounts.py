import pytest

from celltally import limits
from celltally.errors import InputError, NotFoundError, NotSignedInError, ThrottledError
from celltally.services import accounts, credentials


@pytest.fixture
def session(empty_lab):
    with empty_lab.site.database.write() as session:
        yield session


def test_the_setup_link_works_once(session):
    link, hashed = credentials.issue(session, "setup"), accounts.hash_password("long enough")
    assert accounts.needs_setup(session)
    assert accounts.finish_setup(session, link, "Lab Lead", hashed).is_admin
    assert not accounts.needs_setup(session)
    with pytest.raises(NotFoundError):
        accounts.finish_setup(session, link, "second", hashed)
    assert accounts.check_password(accounts.find_user(session, "lab  lead"), "long enough")


def test_a_secret_opens_only_its_own_door(session):
    secret = credentials.issue(session, "enter", accounts.administrator(session, "admin"))
    assert credentials.holder(session, "token", secret) is None


@pytest.mark.parametrize("name", ["admin", "nobody"])
def test_an_account_with_no_password_cannot_be_entered(session, name):
    with pytest.raises(NotSignedInError):
        accounts.check_password(accounts.find_user(session, name), "")


def test_a_short_password_is_refused():
    with pytest.raises(InputError, match="8 characters"):
        accounts.hash_password("short")


def test_guessing_is_throttled_for_that_name_and_address(session):
    for _ in range(limits.SIGN_IN_FAILURES):
        accounts.note_attempt(session, "admin", "127.0.0.1")
    with pytest.raises(ThrottledError):
        accounts.note_attempt(session, "ADMIN", "127.0.0.1")
    assert accounts.note_attempt(session, "admin", "127.0.0.2").name == "admin"
