import pytest
from sqlalchemy import delete, insert, select

from celltally.db.tables import Base, Credential, Membership
from celltally.services import accounts, credentials, deleted_projects, projects
from celltally.web.access import SESSION_COOKIE
from tests.lab import API
from tests.routes import fill, routes
from tests.web import roles

RANKS = ("outsider", "viewer", "labeller", "manager", "administrator")
LEAST_RANK = {
    roles.ACCOUNTS: "outsider",
    roles.VIEWERS: "viewer",
    roles.LABELLERS: "labeller",
    roles.MANAGERS: "manager",
    roles.FOUNDERS: "manager",
    roles.FORMER_MANAGERS: "manager",
    roles.ADMINISTRATORS: "administrator",
}
NOT_FOUND = ("There is no project", "There is no such deleted project")


def address(path, project="p"):
    """Project 2 is the deleted one."""
    return fill(path, lambda name: {"name": project, "deleted_id": 2}.get(name, 1))


def outcome(client, method, path):
    answer = client.request(method, address(path), follow_redirects=False)
    assert answer.status_code < 500
    if answer.status_code == 401 or answer.headers.get("location", "").startswith("/sign-in?"):
        return "sign in"
    if answer.status_code == 404 and any(words in answer.text for words in NOT_FOUND):
        return "hidden"
    return "forbidden" if answer.status_code == 403 else "let in"


def expected(caller, group):
    if caller not in RANKS:
        return "sign in"
    if RANKS.index(caller) >= RANKS.index(LEAST_RANK[group]):
        return "let in"
    is_secret = caller == "outsider" and group not in (roles.ADMINISTRATORS, roles.FOUNDERS)
    return "hidden" if is_secret or group == roles.FORMER_MANAGERS else "forbidden"


@pytest.fixture
def callers(empty_lab):
    lab = empty_lab
    clients = {role: lab.client_as(role, role) for role in RANKS[1:4]}
    clients |= {"administrator": lab.client, "outsider": lab.client_as("outsider")}
    clients |= {"signed out": lab.client_with(), "wrong token": lab.client_with("wrong")}
    clients |= {"disabled": lab.client_as("gone", "manager"), "disabled browser": lab.client_with()}
    with lab.site.database.write() as session:
        projects.create_project(session, "deleted")
        own, outsider = (
            projects.create_project(session, "own"),
            accounts.find_user(session, "outsider"),
        )
        session.add(Membership(project_id=own.id, user_id=outsider.id, role="labeller"))
        gone = accounts.find_user(session, "gone")
        cookie = credentials.issue(session, "session", gone)
        clients["disabled browser"].cookies[SESSION_COOKIE] = cookie
        gone.is_admin = gone.disabled = True  # its credentials stay, which is the harder case
        for role in RANKS[1:4]:
            user = accounts.find_user(session, role)
            session.add(Membership(project_id=2, user_id=user.id, role=role))
        deleted_projects.delete(session, projects.get_project(session, "deleted"), user)
    return clients


def saved_state(lab):
    """Gives a function that undoes what calls have changed, such as deleting the project."""
    database, tables = lab.site.database, Base.metadata.sorted_tables
    with database.read() as session:
        rows = {table: session.execute(select(table)).mappings().all() for table in tables}
    revision = database.revision()

    def restore():
        nonlocal revision
        if database.revision() == revision:
            return
        with database.write() as session:
            for table in reversed(tables):
                session.execute(delete(table))
            for table in filter(rows.get, tables):
                session.execute(insert(table), rows[table])
        revision = database.revision()

    return restore


def test_every_route_is_in_one_list_of_roles(empty_lab):
    listed = [route for group in (roles.ANYONE, *LEAST_RANK) for route in roles.listed(group)]
    found = {route for route in routes(empty_lab.app) if route[0] != "HEAD"}
    assert found - set(listed) == set(), "say in tests/web/roles.py who may use these"
    assert sorted(listed) == sorted(found)


def test_every_route_checks_who_is_calling(empty_lab, callers):
    walk = [(group, *route) for group in LEAST_RANK for route in roles.listed(group)]
    wrong = []
    restore = saved_state(empty_lab)
    for group, method, path in walk:
        for caller, client in callers.items():
            got = outcome(client, method, path)
            if got != expected(caller, group):
                wrong.append(f"{method} {path} as {caller}: {got}")
            if got == "let in" and method != "GET":
                restore()
    assert wrong == []


def test_a_project_is_listed_only_for_its_members_and_administrators(callers):
    for caller in RANKS:
        listed = callers[caller].get("/api/v1/projects").json()["projects"]
        on_page = 'href="/projects/p"' in callers[caller].get("/").text
        assert ({"name": "p"} in listed) == on_page == (caller != "outsider")


def test_a_wrong_secret_opens_nothing(empty_lab):
    client = empty_lab.client_with()
    for method, path in roles.listed(roles.ANYONE):
        if "{secret}" in path:
            assert client.request(method, address(path)).status_code == 404, path


def test_ids_of_another_project_are_not_found(lab):
    lab.client.post("/api/v1/projects", json={"name": "other"})
    for method, path in routes(lab.app):
        # An account belongs to no project, and `other` has the caller as a member.
        if "{name}/" in path and "_id}" in path and "{user_id}" not in path:
            url = address(path, "other") + "?name=x"
            assert lab.client.request(method, url, json={"name": "x"}).status_code in (404, 422), (
                url
            )


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Sec-Fetch-Site": "same-site", "Origin": "http://localhost"}, 403),
        ({"Origin": "http://localhost:81"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "same-origin"}, 200),
        ({"Origin": "http://localhost"}, 200),
        ({"Host": "rebound.example"}, 400),
        ({"Host": "[::1]:8000"}, 200),
    ],
)
def test_other_sites_and_hosts_are_refused(empty_lab, headers, status):
    assert empty_lab.client.post(f"{API}/queue", headers=headers).status_code == status


def test_health_needs_no_token_and_carries_the_policy(empty_lab):
    response = empty_lab.client_with().get("/api/v1/health")
    assert response.json() == {"status": "ok"}
    assert "unsafe" not in response.headers["content-security-policy"]


def test_a_token_is_not_stored(empty_lab):
    token = empty_lab.client.headers["authorization"].split()[1]
    with empty_lab.site.database.read() as session:
        (digest,) = session.scalars(select(Credential.digest))
    assert digest != token
    assert empty_lab.client_with(digest).get(API).status_code == 401


def test_a_huge_body_is_refused(empty_lab):
    assert empty_lab.client.post(f"{API}/labels", content=b" " * 2**24).status_code == 413


def test_only_an_upload_may_have_a_huge_body(empty_lab):
    response = empty_lab.client_with().put(f"{API}/stages/files", content=b" " * 2**24)
    assert response.status_code == 413
