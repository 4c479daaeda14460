import pytest
from playwright.sync_api import expect

from celltally.services import labels as labelling
from tests.browser.acting import click, press, shown_cells, wait_until_saved

MARKUP = '<script>alert(1)<script><b id="x">'
UPDATE = "(source) => htmx.ajax('GET', source.getAttribute('hx-get'), { source })"
COUNT_RELOADS = """() => {
  window.reloads = 0;
  navigation.addEventListener("navigate", (event) => (reloads++, event.preventDefault()));
}"""


def stage_list(project):
    return project.call("GET", "/stages").json()["stages"]


@pytest.mark.once
def test_names_stay_text_on_every_page(page, empty_project, plate):
    project = empty_project
    project.add_stages([MARKUP, "=1+1"])
    project.upload({f"{MARKUP}.tif": plate / "B02_s1.tif"})
    project.open("queue")
    shown_cells(page)
    press(page, "1")
    expect(page.locator(".cell .name").first).to_have_text(MARKUP)
    wait_until_saved(page)
    image = project.call("GET", "/images").json()["images"][0]["id"]
    for tab in ("queue", "images", f"images/{image}", "outlines", "stages", "counts?by=image"):
        project.open(tab)
        expect(page.locator("main")).to_contain_text(MARKUP)
        expect(page.locator("body script:not([src]), body b")).to_have_count(0)


def test_stages_are_edited_moved_and_removed(page, empty_project):
    empty_project.add_stages(["a", "b", "c"])
    empty_project.open("stages")
    page.get_by_label("Key of a").fill("2")
    page.get_by_label("Colour of a").fill("#112233")
    page.get_by_label("Parent of b").select_option(label="a")
    page.get_by_label("Name of a").fill("mitosis")
    press(page, "Enter")
    expect(page.get_by_label("Name of mitosis")).to_be_visible()
    click(page, "Move b up")
    click(page, "Remove c")
    expect(page.get_by_label("Name of c")).to_be_hidden()
    first, second, _ = stage_list(empty_project)
    assert (first["name"], first["key"], first["parent"]) == ("b", "1", "mitosis")
    assert (second["name"], second["key"], second["colour"]) == ("mitosis", "2", "#112233")


def test_a_job_is_cancelled_and_tried_again(page, project, monkeypatch):
    monkeypatch.setattr(labelling, "OPEN_BATCH_SECONDS", 3600)
    answers = zip(project.cells(), ["beginning", "mature"] * 3, strict=False)
    labels = [{"cell": cell, "stage": stage} for cell, stage in answers]
    project.open("jobs")
    project.call("POST", "/labels", {"labels": labels, "more": True})  # its retrain waits
    click(page, "Cancel")
    expect(page.locator("tbody tr").first).to_contain_text("cancelled")
    assert project.call("GET").json()["model"] is None
    click(page, "Try again")
    expect(page.locator("tbody tr", has_text="Predict every cell")).to_contain_text("done")
    assert project.call("GET").json()["model"]["labels"] == 6


@pytest.mark.once
def test_counts_update_without_taking_the_focus_or_a_selection(page, project):
    project.open("counts")
    link = page.get_by_role("link", name="Every cell")
    link.focus()
    project.call("POST", "/labels", {"labels": [{"cell": min(project.cells()), "stage": "mature"}]})
    row = page.locator("#whole-project tr", has=page.get_by_text("mature", exact=True))
    expect(row).to_contain_text("100.0%")
    expect(link).to_be_focused()

    row.select_text()
    selected = page.evaluate("String(getSelection())")
    project.call("POST", "/labels/clear", {"cells": [min(project.cells())]})
    page.wait_for_timeout(2500)  # longer than the page waits between updates
    assert "100.0%" in selected
    assert page.evaluate("String(getSelection())") == selected


@pytest.mark.once
def test_a_page_that_cannot_update_keeps_its_numbers_and_says_so(page, project, console):
    project.open("counts")
    page.route("**/counts?*", lambda route: route.fulfill(status=502, body="Bad gateway"))
    expect(page.locator("#stale")).to_be_visible()
    page.locator("#guide").evaluate(UPDATE)
    assert page.locator("#stale").is_visible()  # though another part of the page does update
    expect(page.locator("#whole-project")).to_be_visible()
    page.unroute("**/counts?*")
    expect(page.locator("#stale")).to_be_hidden()
    console[:] = [text for text in console if "502" not in text]


@pytest.mark.once
def test_a_signed_out_page_asks_for_the_sign_in_page_once(page, project):
    project.open("counts")
    page.evaluate(COUNT_RELOADS)
    page.context.clear_cookies()
    for part in ("counts", "guide"):
        page.locator(f"#{part}").evaluate(UPDATE)
    assert page.evaluate("reloads") == 1


@pytest.mark.once
def test_the_api_docs_need_nothing_from_the_internet(page, server):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto("/api/v1/docs")
    page.get_by_text("Get Own Account").click()
    page.locator(".try-out__btn").click()  # finding a role among so many controls takes seconds
    page.locator("button.execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"administrator"')
    assert all(url.startswith(server.address) for url in asked)
