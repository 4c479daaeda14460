import shutil

import pytest
from playwright.sync_api import expect

from tests.browser.acting import click


@pytest.fixture(autouse=True)
def on_the_images_page(empty_project):
    empty_project.open("images")


def run_import(page):
    click(page, "Import")
    expect(page.locator("#reports .badge").first).to_have_text("done")


def drop(page, path):
    """As from the desktop: a DataTransfer made by a script cannot hold a folder."""
    devtools = page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(path)], "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        devtools.send("Input.dispatchDragEvent", {"type": step, "x": 300, "y": 300, "data": data})


def image_names(project):
    return {cell["image"] for cell in project.cells().values()}


def test_a_dropped_folder_is_read_whole_and_a_bad_file_is_named(
    page, empty_project, plate, fields, tmp_path
):
    shutil.copytree(plate, tmp_path / "day 1")
    (tmp_path / "torn.tif").write_bytes((plate / "B02_s1.tif").read_bytes()[:2000])
    for index in range(110):
        (tmp_path / f"note {index}.txt").write_text("focus drifted")
    drop(page, tmp_path)
    expect(page.locator("#chosen")).to_contain_text("114 files")
    run_import(page)
    expect(page.locator("#reports .notice.bad li")).to_contain_text(["torn.tif: "])
    assert image_names(empty_project) == {f"day 1/{name}" for name in fields}


def test_a_picked_folder_with_labels_reports_a_point_on_no_cell(
    page, empty_project, plate, fields, tmp_path
):
    x, y = fields["B02_s1.tif"].centres[0]
    table = tmp_path / "points.csv"
    table.write_text(f"image,x,y,label\nB02_s1.tif,{x},{y},round\nB02_s1.tif,9000,9000,round\n")
    page.locator("#directory").set_input_files(plate)
    page.get_by_label("Labels that you already have").set_input_files(table)
    run_import(page)
    expect(page.locator("#reports .notice.warn")).to_contain_text("did not become labels: 1")
    assert image_names(empty_project) == set(fields)
    assert list(empty_project.labels().values()) == ["round"]


def test_a_folder_on_the_server(page, empty_project, fields, console):
    page.get_by_label("folder on the server").fill("no such plate")
    click(page, "Import")
    expect(page.get_by_role("alert")).to_contain_text("There is no such folder")
    assert "404" in console.pop()
    page.get_by_label("folder on the server").fill("plate")
    run_import(page)
    assert image_names(empty_project) == set(fields)


def test_a_file_that_fails_to_upload_is_named_and_the_rest_go_on(
    page, empty_project, plate, fields, console
):
    page.route("**/files?name=B02_s1.tif", lambda route: route.abort())
    page.locator("#files").set_input_files(sorted(plate.iterdir()))
    run_import(page)
    expect(page.get_by_role("alert")).to_contain_text("B02_s1.tif: The server does not answer")
    assert "ERR_FAILED" in console.pop()
    assert image_names(empty_project) == set(fields) - {"B02_s1.tif"}
