import pytest

from celltally import limits
from celltally.services import accounts, credentials

PASSWORD = "a long password"
FORM = {"name": "First", "password": PASSWORD, "again": PASSWORD}


def link(lab, kind):
    with lab.site.database.write() as session:
        user = accounts.administrator(session, "admin") if kind == "enter" else None
        return f"/{kind}/{credentials.issue(session, kind, user)}"


def is_signed_in(client):
    return client.get("/").url.path == "/"


@pytest.fixture
def person(empty_lab):
    client = empty_lab.client_with()
    client.post(link(empty_lab, "setup"), data=FORM)
    return client


def test_the_setup_link_survives_a_mistake_and_then_works_once(empty_lab):
    client, setup = empty_lab.client_with(), link(empty_lab, "setup")
    assert "passwords differ" in client.post(setup, data=FORM | {"again": "another one"}).text
    assert "needs a name" in client.post(setup, data=FORM | {"name": " "}).text
    assert not is_signed_in(client)
    client.post(setup, data=FORM)
    assert is_signed_in(client)
    assert empty_lab.client_with().post(setup, data=FORM | {"name": "Second"}).status_code == 404


def test_a_spent_link_serves_only_the_browser_that_spent_it(empty_lab):
    client, enter = empty_lab.client_with(), f"{link(empty_lab, 'enter')}?next=/projects/p/jobs"
    assert [client.get(enter).url.path for _ in range(2)] == ["/projects/p/jobs"] * 2
    assert empty_lab.client_with().get(enter).status_code == 404


def test_signing_in_leads_back_to_the_page_that_was_asked_for(empty_lab, person):
    client = empty_lab.client_with()
    form = client.get("/projects/p/counts")
    assert client.post(form.url, data=FORM).url.path == "/projects/p/counts"


@pytest.mark.parametrize("target", ["//a.invalid", "/\\a.invalid", "https://a.invalid", ""])
def test_signing_in_never_leads_to_another_site(person, target):
    response = person.post("/sign-in", params={"next": target}, data=FORM, follow_redirects=False)
    assert response.headers["location"] == "/"


def test_wrong_passwords_are_refused_and_then_throttled(empty_lab, person):
    client, wrong = empty_lab.client_with(), FORM | {"password": "not this one"}
    for _ in range(limits.SIGN_IN_FAILURES):
        assert client.post("/sign-in", data=wrong).status_code == 401
    assert client.post("/sign-in", data=FORM).status_code == 429
    assert not is_signed_in(client)


def test_signing_out_ends_the_session_on_the_server(empty_lab, person):
    copy = empty_lab.client_with()
    copy.cookies.update(person.cookies)
    assert is_signed_in(copy)
    person.post("/sign-out")
    assert not is_signed_in(copy)


def test_changing_a_password_needs_the_old_one_and_ends_other_sessions(empty_lab, person):
    other, new = empty_lab.client_with(), {"password": "a newer one", "again": "a newer one"}
    other.post("/sign-in", data=FORM)
    assert "current password is wrong" in person.post("/password", data=new).text
    assert is_signed_in(other)
    assert "is saved" in person.post("/password", data=new | {"current": PASSWORD}).text
    assert not is_signed_in(other)
    other.post("/sign-in", data=FORM | new)
    assert is_signed_in(other)


def test_an_account_with_no_password_can_choose_one(empty_lab):
    client = empty_lab.client_with()
    client.get(link(empty_lab, "enter"))
    assert "Choose a password" in client.get("/password").text
    client.post("/password", data=FORM)
    assert empty_lab.client_with().post("/sign-in", data=FORM | {"name": "admin"}).url.path == "/"
