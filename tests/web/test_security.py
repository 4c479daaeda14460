import re

import pytest
from sqlalchemy import select

from celltally.db.tables import Credential
from tests.lab import API

LABELLERS_MAY = ("/queue", "/labels", "/labels/clear", "/corrections", "/reviews/1")
LABELLERS_MAY += ("/model/learners",)
MANAGERS_SEE = ("/imports/1/columns",)  # it shows values that will not be imported


def project_calls(lab):
    for path, methods in lab.client.get("/api/v1/openapi.json").json()["paths"].items():
        if "{name}" in path:
            url = re.sub(r"\{\w+\}", "1", path.replace("{name}", "p"))
            yield from ((method.upper(), url) for method in methods)


def test_every_project_call_checks_who_is_calling(lab):
    clients = {role: lab.client_as(role, role) for role in ("viewer", "labeller", "manager")}
    stranger, outsider, calls = (
        lab.client_with("wrong"),
        lab.client_as("outsider"),
        list(project_calls(lab)),
    )
    assert len(calls) > 20
    for method, url in calls:
        assert stranger.request(method, url).status_code == 401, url
        assert lab.client_with().request(method, url).status_code == 401, url
        refusal = outsider.request(method, url)
        assert (refusal.status_code, "no project" in refusal.text) == (404, True), url
        may = {"viewer": method == "GET" and not url.endswith(MANAGERS_SEE), "manager": True}
        may["labeller"] = may["viewer"] or url.endswith(LABELLERS_MAY)
        for role, client in clients.items():
            assert (client.request(method, url).status_code != 403) == may[role], (role, url)
    assert outsider.get("/api/v1/projects").json() == {"projects": []}


def test_ids_of_another_project_are_not_found(lab):
    lab.client.post("/api/v1/projects", json={"name": "other"})
    for method, url in project_calls(lab):
        if "/1" in url:
            elsewhere = url.replace("/p/", "/other/") + "?name=x"
            assert lab.client.request(method, elsewhere, json={"name": "x"}).status_code in (
                404,
                422,
            ), url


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
