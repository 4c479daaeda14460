from threading import Event

from playwright.sync_api import expect

from celltally.worker import loop
from tests.browser.acting import PATIENCE, forgive_failed_requests

NAME = "<b>Figure 2 & 3"


def test_a_snapshot_is_taken_downloaded_from_and_deleted(page, empty_project):
    empty_project.open("export")
    page.get_by_label("Name of the snapshot").fill(NAME)
    page.get_by_role("button", name="Take a snapshot").click()
    page.get_by_role("link", name="Show its downloads").click()
    expect(page.get_by_role("status")).to_contain_text(NAME)
    png = page.get_by_role("form", name="Plate heatmap").get_by_text("PNG")
    report = page.get_by_role("link", name="Download the report")
    for control, ending in ((png, "3-heatmap-not a cell.png"), (report, "3-report.html")):
        with page.expect_download() as download:
            control.click()
        assert download.value.suggested_filename.endswith(ending)
    page.get_by_role("link", name="Delete…").click()
    assert len(empty_project.call("GET", "/snapshots").json()["snapshots"]) == 1
    page.get_by_role("button", name="Delete the snapshot").click()
    expect(page.get_by_role("heading", name="Export")).to_be_visible()
    assert empty_project.call("GET", "/snapshots").json()["snapshots"] == []


def test_a_link_to_a_download_that_is_refused_says_why_on_a_page(page, empty_project, console):
    empty_project.open("export")
    page.get_by_role("link", name="Model file").click()
    expect(page.locator("main")).to_contain_text("model")
    expect(page.get_by_role("heading", name="Export")).to_have_count(0)
    forgive_failed_requests(console)


def test_a_download_is_cancelled_and_then_prepared_by_keyboard(page, empty_project, monkeypatch):
    held, prepare = Event(), loop.HANDLERS["download"]
    monkeypatch.setitem(loop.HANDLERS, "download", lambda run: held.wait(PATIENCE) and prepare(run))
    empty_project.open("export")
    control = page.get_by_role("row", name="Features").get_by_role("link", name="CSV")
    control.press("Enter")
    expect(page.get_by_role("status")).to_contain_text("features.csv is being prepared")
    page.get_by_role("button", name="Cancel").press("Enter")
    expect(page.get_by_role("status")).to_contain_text("was cancelled")
    expect(control).to_be_focused()
    held.set()
    with page.expect_download() as first:
        page.keyboard.press("Enter")
    page.reload()
    page.get_by_text("Your recent downloads").press("Enter")
    with page.expect_download() as again:
        page.get_by_role("link", name="Download again").press("Enter")
    assert first.value.suggested_filename.endswith("-features.csv")
    assert first.value.path().read_bytes() == again.value.path().read_bytes() != b""
