"""Two people, two tabs, and a connection that drops."""

from uuid import uuid4

import pytest
from playwright.sync_api import expect

from tests.browser.acting import (
    PASSWORD,
    Project,
    forgive_failed_requests,
    press,
    shown_cells,
    wait_until_saved,
)


@pytest.fixture
def colleague(project):
    """The sign-in form of a labeller in the project."""
    secret = project.call("POST", "/invitations", {"role": "labeller"}).json()["secret"]
    form = {"name": f"labeller {uuid4().hex[:6]}", "password": PASSWORD}
    joining = form | {"secret": secret}
    assert project.page.request.post("/api/v1/invitations/register", data=joining).ok
    return form


def open_queue(page, project):
    page.goto(f"{project.url}/queue")
    return shown_cells(page)


def log(project, cell):
    entries = project.call("GET", f"/cells/{cell}/history").json()["entries"]
    return [entry["stage"] for entry in entries]


def test_two_people_at_once_label_different_cells(page, project, colleague, server, new_page):
    other = new_page(server)
    other.request.post("/sign-in", form=colleague)
    mine, theirs = open_queue(page, project), open_queue(other, project)
    for _ in range(24):
        press(page, "1")
        press(other, "3")
    batches = [mine, theirs, shown_cells(page), shown_cells(other)]
    assert len({cell for batch in batches for cell in batch}) == 96
    wait_until_saved(page)
    wait_until_saved(other)
    assert project.labels() == dict.fromkeys(mine, "beginning") | dict.fromkeys(theirs, "mature")


def test_a_second_opinion_looks_like_an_audit(page, project, colleague, server, new_page):
    project.call("PUT", "/agreement", {"second_share": 1})
    first = sorted(project.cells())[:3]
    project.call("POST", "/labels", {"labels": [{"cell": c, "stage": "mature"} for c in first]})
    other = new_page(server)
    other.request.post("/sign-in", form=colleague)
    assert open_queue(other, project)[:3] == first
    expect(other.locator(".cell").first).to_have_text("your call audit", use_inner_text=True)
    with other.expect_response("**/examples") as fetched:
        press(other, "Shift+V")
    assert not any(stage["cells"] for stage in fetched.value.json()["stages"])


def test_leases_are_renewed_while_someone_works(page, project):
    page.clock.set_fixed_time("2030-01-01T12:00")  # not its timers: a request would time out
    open_queue(page, project)
    page.clock.set_fixed_time("2030-01-01T12:10")
    with page.expect_response("**/queue/renew") as renewed:
        press(page, "ArrowRight")
    assert renewed.value.ok


def test_labels_outlive_their_tab_and_two_tabs_send_them_once(page, project, console):
    context = page.context
    tabs = [context.new_page() for _ in range(3)]
    batches = [open_queue(tab, project) for tab in tabs]
    assert len({cell for batch in batches for cell in batch}) == 72
    context.route("**/labels*", lambda route: route.abort())
    press(tabs[0], "1", "Backspace", "2")
    press(tabs[1], "3")
    expect(tabs[1].locator("#unsaved-count")).to_have_text("4")
    tabs[0].close()
    assert project.labels() == {}
    sent = []
    context.on("response", lambda response: "/labels" in response.url and sent.append(response))
    context.unroute("**/labels*")
    for tab in tabs[1:]:
        wait_until_saved(tab)
    assert project.labels() == {batches[0][0]: "immature", batches[1][0]: "mature"}
    assert sum(not response.json().get("stale") for response in sent) == 4
    assert log(project, batches[0][0]) == ["beginning", None, "immature"]
    forgive_failed_requests(console)


def test_unsent_labels_wait_for_their_own_person(page, project, colleague, console):
    tab = page.context.new_page()
    cell = open_queue(tab, project)[0]
    tab.route("**/labels", lambda route: route.abort())
    press(tab, "2")
    expect(tab.locator("#offline")).to_be_visible()
    own = page.context.cookies()
    page.context.clear_cookies()
    page.request.post("/sign-in", form=colleague)
    with tab.expect_response("**/labels") as sent:
        tab.unroute("**/labels")
    assert sent.value.status == 401
    tab.close()
    open_queue(page, project)
    page.goto("about:blank")
    assert project.labels() == {}
    page.context.add_cookies(own)
    assert cell not in open_queue(page, project)
    assert project.labels() == {cell: "immature"}
    forgive_failed_requests(console)


def test_a_copy_that_is_held_up_does_not_undo_a_correction(page, project, console):
    cell = open_queue(page, project)[0]
    page.route("**/labels", lambda route: route.abort(), times=1)
    with page.expect_event(
        "requestfailed", lambda request: request.url.endswith("/labels")
    ) as lost:
        press(page, "2")
    press(page, "Backspace", "3")
    wait_until_saved(page)
    project.call("POST", "/labels", lost.value.post_data_json)
    assert project.labels() == {cell: "mature"}
    forgive_failed_requests(console)


def test_a_label_whose_answer_was_lost_is_logged_once(page, project, console):
    cell = open_queue(page, project)[0]
    page.route("**/labels", lambda route: route.fetch() and route.abort(), times=1)
    with page.expect_event("requestfailed", lambda request: request.url.endswith("/labels")):
        press(page, "2")
    wait_until_saved(page)
    assert log(project, cell) == ["immature"]
    forgive_failed_requests(console)


@pytest.mark.once
def test_a_proxy_that_has_lost_the_server_costs_no_label(page, project, console):
    cell = open_queue(page, project)[0]
    page.route("**/labels", lambda route: route.fulfill(status=404, body="not found"), times=1)
    press(page, "2")
    wait_until_saved(page)
    assert project.labels() == {cell: "immature"}
    forgive_failed_requests(console)


@pytest.mark.once
def test_unsent_labels_follow_their_project_to_its_new_name(page, project, console):
    tab = page.context.new_page()
    cell = open_queue(tab, project)[0]
    project.call("PATCH", "", {"name": "renamed"})
    press(tab, "2")
    expect(tab.locator("#offline")).to_be_visible()
    renamed = Project(page, "renamed")
    open_queue(page, renamed)
    assert renamed.labels() == {cell: "immature"}
    forgive_failed_requests(console)
