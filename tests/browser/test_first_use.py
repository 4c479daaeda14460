import re

import pytest
from playwright.sync_api import expect

from celltally.imaging.simulation import STAGES
from tests.browser.acting import click, label_batch, press


def follow(page, text):
    expect(page.locator("#next-step")).to_have_text(f"Next: {text}")
    page.locator("#next-step").click()


def test_a_newcomer_follows_the_next_step_to_the_counts(page, empty_project, plate, fields):
    empty_project.open("jobs")
    follow(page, "import images")
    with page.expect_file_chooser() as chooser:
        click(page, "Choose files")
    chooser.value.set_files(sorted(plate.iterdir()))
    click(page, "Import")
    follow(page, "check the outlines")
    follow(page, "they look right")
    for name in STAGES:
        page.get_by_label("New stage").fill(name)
        press(page, "Enter")
        expect(page.get_by_label(f"Name of {name}")).to_be_visible()
    follow(page, "label cells")
    expect(page.locator("#guide")).to_have_text("0 of 20 labels")
    label_batch(page, empty_project.true_stages(fields))
    follow(page, "counts")
    expect(page.locator("#whole-project tbody tr").first).to_contain_text(STAGES[0])
    empty_project.open("images")
    expect(page.locator("#guide")).to_have_count(0)


@pytest.mark.once
def test_the_tabs_and_the_next_step_share_one_line_with_a_long_name(page, project):
    name = "A very long project name, " * 2
    project.call("PATCH", "", {"name": name})
    page.set_viewport_size({"width": 1280, "height": 720})
    page.goto(f"/projects/{name}/queue")
    expect(page.locator("#next-step")).to_be_visible()
    assert page.locator(".masthead").bounding_box()["height"] < 52
    page.set_viewport_size({"width": 400, "height": 720})
    for tab in page.locator(".tabs a").all():
        expect(tab).to_be_in_viewport(ratio=1)


def test_deleting_asks_first_and_is_undone(page, project, console):
    cells = project.cells()
    labels = [{"cell": cell, "stage": STAGES[0]} for cell in list(cells)[:3]]
    project.call("POST", "/labels", {"labels": labels})
    project.open("images")
    for tick in page.locator("#thumbnails input").all()[:2]:
        tick.check()
    page.evaluate("document.body.dispatchEvent(new Event('refresh'))")  # must keep the ticks
    click(page, "Delete the ticked images…")
    expect(page.locator("main .notice")).to_contain_text("3 labels")
    click(page, "Delete 2 images")
    expect(page.locator("#thumbnails li")).to_have_count(1)
    click(page, "Undo")
    expect(page.locator("#thumbnails li")).to_have_count(3)

    project.open("settings")
    click(page, "Delete the project…", "link")
    expect(page.locator("main .notice")).to_contain_text("3 labels")
    click(page, "Delete the project")
    click(page, "Undo")
    expect(page).to_have_url(re.compile(f"{project.url}/[^/]*$"))
    assert len(project.labels()) == 3
    console[:] = [text for text in console if "404" not in text]  # an update as the project went

    project.open("images")
    click(page, "Delete this import…", "link")
    click(page, "Delete 3 images")
    click(page, "Deleted images", "link")
    page.get_by_role("link", name="Delete for good").click()
    expect(page.locator("main .notice")).to_contain_text("cannot be undone")
    click(page, "Delete for good")
    expect(page.get_by_text("Nothing is waiting here")).to_be_visible()
