from zipfile import ZipFile

import pytest
from playwright.sync_api import expect

from tests.browser.acting import click, wait_until


def previewed(page):
    expect(page.locator(".previews [aria-busy=true]")).to_have_count(0)
    return [int(text.split()[0]) for text in page.locator(".found:visible").all_inner_texts()]


def found_by_the_api(project, **settings):
    tiles = project.page.locator(".previews li:visible")
    ids = tiles.evaluate_all("tiles => tiles.map(tile => tile.dataset.image)")
    answers = (project.call("GET", f"/images/{id_}/preview.png", **settings) for id_ in ids)
    return [int(answer.headers["x-cells"]) for answer in answers]


def test_a_preview_saves_nothing_and_can_be_reset(page, project):
    cells = project.cells()
    project.open("outlines")
    usual = previewed(page)
    diameter = project.call("GET", "/outlines").json()["status"]["sets"][0]["diameter"]
    expect(page.locator("#size-text")).to_have_text(f"as estimated, {round(diameter)} px")
    page.get_by_label("Size").fill("2")
    expect(page.locator("#size-text")).to_contain_text(f" 4, {round(4 * diameter)} px")
    page.get_by_label("Method").select_option("stained")
    assert usual != previewed(page) == found_by_the_api(project, size=4, method="stained")
    expect(page.locator("#unapplied")).to_be_visible()
    click(page, "Reset")
    assert previewed(page) == usual
    assert project.cells() == cells


@pytest.mark.once
def test_a_late_preview_of_earlier_settings_is_dropped(page, project):
    project.open("outlines")
    usual, held = previewed(page), []
    page.route("**/preview.png?*size=4*", lambda route: held.append(route), times=1)
    page.get_by_label("Size").fill("2")
    wait_until(page, lambda: held)
    click(page, "Reset")
    assert previewed(page) == usual
    with page.expect_event("requestfinished", lambda request: "size=4" in request.url):
        held[0].fulfill(body=b"late", headers={"X-Cells": "9999"})
    page.wait_for_timeout(200)
    assert previewed(page) == usual


def test_applying_outlines_every_image_and_keeps_the_labels(page, project):
    cell = next(id_ for id_, cell in project.cells().items() if cell["on_border"] == "0")
    project.call("POST", "/labels", {"labels": [{"cell": cell, "stage": "mature"}]})
    project.open("outlines")
    page.get_by_label("Sensitivity").fill("0.1")
    click(page, "Apply to all images")
    expect(page.locator("#applied")).to_be_visible()
    answer = project.call("GET", "/outlines").json()
    assert (answer["settings"]["sensitivity"], answer["status"]["outdated"]) == (0.1, 0)
    assert project.labels() == {cell: "mature"}
    project.open("jobs")
    expect(page.locator("tbody")).to_contain_text("Outline the cells again")


@pytest.mark.once
def test_a_preview_that_fails_says_why(page, project, console):
    page.route("**/preview.png?*", lambda r: r.fulfill(status=422, json={"detail": "Too dim."}))
    project.open("outlines")
    expect(page.get_by_role("alert")).to_have_text(["Too dim."] * 3)
    console[:] = [text for text in console if "422" not in text]


def test_masks_are_downloaded(page, project, fields):
    project.open("outlines")
    with page.expect_download() as download:
        page.get_by_role("main").get_by_role("link", name="Cells", exact=True).click()
    with ZipFile(download.value.path()) as archive:
        assert set(archive.namelist()) == set(fields)
