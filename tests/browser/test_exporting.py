from playwright.sync_api import expect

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
