import time

import pytest
from sqlalchemy import select, update

from celltally.db.tables import Credential, Lease, Membership, Project
from tests.lab import API

V1, PASSWORD = "/api/v1", "a long password"


def id_of(client):
    return client.get(f"{V1}/me").json()["id"]


def invite(client, role="labeller", note=""):
    return client.post(f"{API}/invitations", json={"role": role, "note": note}).json()["secret"]


def register(lab, secret, name="new"):
    body = {"secret": secret, "name": name, "password": PASSWORD}
    return lab.client_with().post(f"{V1}/invitations/register", json=body)


def accept(client, secret):
    return client.post(f"{V1}/invitations/accept", json={"secret": secret})


def roles(lab):
    return {member["name"]: member["role"] for member in lab.get("/members")["members"]}


def change(lab, client, **body):
    return lab.client.patch(f"{V1}/accounts/{id_of(client)}", json=body)


def sign_in(lab, name="new", password=PASSWORD):
    client = lab.client_with()
    return client, client.post("/sign-in", data={"name": name, "password": password}).status_code


def reset(lab, secret, password="another password"):
    return lab.client_with().post(f"{V1}/reset", json={"secret": secret, "password": password})


def test_an_invitation_makes_one_account_with_its_role(empty_lab):
    secret = invite(empty_lab.client_as("lead", "manager"), note="a student")
    (listed,) = empty_lab.get("/invitations")["invitations"]
    assert (listed["note"], listed["maker"], listed["project"]) == ("a student", "lead", "p")
    assert listed["expires_at"] == pytest.approx(time.time() + 7 * 86_400, abs=600)
    assert register(empty_lab, secret).json()["administrator"] is False
    assert register(empty_lab, secret, "second").status_code == 404
    assert roles(empty_lab) == {"lead": "manager", "new": "labeller"}
    assert empty_lab.get("/invitations")["invitations"] == []


@pytest.mark.parametrize("name", ["admin", " OTHER ", "(imported)"])
def test_an_invitation_takes_over_no_account_even_one_without_a_password(empty_lab, name):
    empty_lab.client_as("other")
    secret = invite(empty_lab.client)
    assert register(empty_lab, secret, name).status_code == 409
    assert sign_in(empty_lab, name)[1] == 401
    assert reset(empty_lab, secret).status_code == 404
    assert register(empty_lab, secret).status_code == 201


def test_an_existing_account_gains_the_role_and_never_loses_one(empty_lab):
    secret = invite(empty_lab.client)
    assert accept(empty_lab.client_as("lead", "manager"), secret).status_code == 409
    assert accept(empty_lab.client_as("reader", "viewer"), secret).is_success
    assert accept(empty_lab.client_as("late"), secret).status_code == 404
    assert roles(empty_lab) == {"lead": "manager", "reader": "labeller"}


def test_only_an_administrator_invites_an_administrator(empty_lab):
    lead = empty_lab.client_as("lead", "manager")
    assert lead.post(f"{API}/invitations", json={"role": "administrator"}).status_code == 422
    for wanted in (False, True):
        made = empty_lab.client.post(f"{V1}/invitations", json={"administrator": wanted}).json()
        assert register(empty_lab, made["secret"], str(wanted)).json()["administrator"] is wanted


@pytest.mark.parametrize("loss", ["demoted", "removed", "disabled"])
def test_an_invitation_ends_for_good_with_its_makers_role(empty_lab, loss):
    lead = empty_lab.client_as("lead", "manager")
    secret, user = invite(lead, "manager"), id_of(lead)
    if loss == "disabled":
        change(empty_lab, lead, disabled=True)
    else:
        method = "PATCH" if loss == "demoted" else "DELETE"
        empty_lab.call(method, f"/members/{user}", json={"role": "labeller"})
    empty_lab.client.patch(f"{V1}/accounts/{user}", json={"disabled": False, "administrator": True})
    assert register(empty_lab, secret).status_code == 404


@pytest.mark.parametrize(
    "event",
    [
        update(Credential).filter_by(kind="invitation").values(expires_at=1),
        update(Membership).values(role="viewer"),  # as if at the moment when the link was made
        update(Project).values(deleted_at=1),
    ],
    ids=["expired", "demoted", "deleted"],
)
def test_an_invitation_is_checked_when_it_is_used(empty_lab, event):
    secret = invite(empty_lab.client_as("lead", "manager"))
    with empty_lab.site.database.write() as session:
        session.execute(event)
    assert register(empty_lab, secret).status_code == 404
    assert empty_lab.client.get(f"{V1}/invitations").json() == {"invitations": []}


def test_an_invitation_is_revoked_only_through_its_own_project(empty_lab):
    secret, other = invite(empty_lab.client), empty_lab.client_as("other")
    path = f"/invitations/{empty_lab.get('/invitations')['invitations'][0]['id']}"
    other.post(f"{V1}/projects", json={"name": "own"})
    assert other.delete(f"{V1}/projects/own{path}").status_code == 404
    empty_lab.call("DELETE", path)
    assert register(empty_lab, secret).status_code == 404


def test_an_account_is_added_by_its_name_once(empty_lab):
    client = empty_lab.client_as("other")
    for name, status in (("nobody", 422), ("Other", 201), ("other", 409)):
        added = empty_lab.client.post(f"{API}/members", json={"name": name, "role": "viewer"})
        assert added.status_code == status
    assert [project["name"] for project in client.get(f"{V1}/projects").json()["projects"]] == ["p"]


def test_the_last_manager_cannot_leave(empty_lab):
    lead = empty_lab.client_as("lead", "manager")
    assert lead.delete(f"{API}/members/{id_of(lead)}").status_code == 409
    empty_lab.client_as("next", "manager")
    assert lead.delete(f"{API}/members/{id_of(lead)}").status_code == 204
    assert lead.get(API).status_code == 404


@pytest.mark.parametrize("loss", ["demoted", "removed", "disabled"])
def test_labels_stay_and_leases_end_when_a_labeller_goes(lab, loss):
    client = lab.client_as("student", "labeller")
    cells = client.post(f"{API}/queue", json={"size": 5}).json()["cells"]
    client.post(f"{API}/labels", json={"labels": [{"cell": cells[0]["id"], "stage": "mature"}]})
    mine = {cell["id"] for cell in lab.take(2)}
    if loss == "disabled":
        change(lab, client, disabled=True)
    else:
        method = "PATCH" if loss == "demoted" else "DELETE"
        lab.call(method, f"/members/{id_of(client)}", json={"role": "viewer"})
    with lab.site.database.read() as session:
        assert set(session.scalars(select(Lease.cell_id))) == mine
    assert lab.get()["labels"] == 1
    assert "student" in lab.call("GET", "/labels.csv").text


@pytest.mark.parametrize("body", [{"administrator": False}, {"disabled": True}])
def test_the_last_administrator_stays(empty_lab, body):
    assert change(empty_lab, empty_lab.client, **body).status_code == 409
    register(empty_lab, invite(empty_lab.client))
    person, _ = sign_in(empty_lab)
    change(empty_lab, person, administrator=True)
    assert change(empty_lab, person, **body).status_code == 409  # the other has no password
    assert change(empty_lab, empty_lab.client, **body).status_code == 200


def test_disabling_ends_sessions_tokens_and_links_for_good(empty_lab):
    user = register(empty_lab, invite(empty_lab.client)).json()["id"]
    browser, _ = sign_in(empty_lab)
    script = empty_lab.client_with(browser.post(f"{V1}/tokens", json={"name": "a"}).json()["token"])
    link = empty_lab.client.post(f"{V1}/accounts/{user}/reset").json()
    change(empty_lab, script, disabled=True)
    assert sign_in(empty_lab)[1] == 403
    empty_lab.client.patch(f"{V1}/accounts/{user}", json={"disabled": False})
    assert [client.get(API).status_code for client in (browser, script)] == [401, 401]
    assert reset(empty_lab, link["secret"]).status_code == 404
    assert sign_in(empty_lab)[0].get(API).is_success


def test_the_newest_reset_link_works_once_and_ends_sessions(empty_lab):
    user = register(empty_lab, invite(empty_lab.client)).json()["id"]
    browser, _ = sign_in(empty_lab)
    old, new = (empty_lab.client.post(f"{V1}/accounts/{user}/reset").json() for _ in range(2))
    assert reset(empty_lab, new["secret"], "short").status_code == 422
    assert [reset(empty_lab, k["secret"]).status_code for k in (old, new, new)] == [404, 200, 404]
    assert browser.get(API).status_code == 401
    assert sign_in(empty_lab)[1] == 401
    assert sign_in(empty_lab, password="another password")[1] == 200


def test_a_reset_ends_the_accounts_tokens_and_links(empty_lab):
    stolen = empty_lab.client_as("ann", "manager")
    theirs, others = invite(stolen), invite(empty_lab.client)
    link = empty_lab.client.post(f"{V1}/accounts/{id_of(stolen)}/reset").json()
    assert reset(empty_lab, link["secret"]).status_code == 200
    assert stolen.get(API).status_code == 401
    assert [register(empty_lab, s).is_success for s in (theirs, others)] == [False, True]


def test_a_former_administrators_links_are_dead(empty_lab):
    other = empty_lab.client_as("other")
    change(empty_lab, other, administrator=True)
    link = other.post(f"{V1}/accounts/{id_of(empty_lab.client)}/reset").json()
    invitation = other.post(f"{V1}/invitations", json={"administrator": True}).json()
    change(empty_lab, other, administrator=False)
    assert reset(empty_lab, link["secret"]).status_code == 404
    assert accept(other, invitation["secret"]).status_code == 404


def test_a_password_is_changed_with_the_current_one(empty_lab):
    register(empty_lab, invite(empty_lab.client))
    client, _ = sign_in(empty_lab)
    for current, status in (("a wrong one", 422), (PASSWORD, 204)):
        body = {"current": current, "password": "another password"}
        assert client.put(f"{V1}/password", json=body).status_code == status
    assert sign_in(empty_lab, password="another password")[1] == 200


def test_a_token_is_shown_once_and_revoked_only_by_its_owner(empty_lab):
    owner = empty_lab.client_as("owner", "viewer")
    made = owner.post(f"{V1}/tokens", json={"name": "nightly"}).json()
    script, listed = empty_lab.client_with(made["token"]), owner.get(f"{V1}/tokens")
    assert "nightly" in listed.text
    assert made["token"] not in listed.text + owner.get("/tokens").text
    assert empty_lab.client_as("other").delete(f"{V1}/tokens/{made['id']}").status_code == 404
    assert script.get(API).is_success
    owner.delete(f"{V1}/tokens/{made['id']}")
    assert script.get(API).status_code == 401
