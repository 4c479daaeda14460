import shutil
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

from tests.browser.acting import click, forgive_failed_requests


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


def test_a_folder_of_label_files_is_matched_by_name(page, empty_project, plate, fields, tmp_path):
    x, y = fields["B02_s1.tif"].centres[0]
    (tmp_path / "B02_s1.csv").write_text(f"x,y,class\n{x},{y},round\n")
    shutil.copy(plate / "B02_s1.tif", tmp_path)
    page.locator("#directory").set_input_files(plate)
    page.locator("#labels-folder").set_input_files(tmp_path)
    run_import(page)
    expect(page.locator("#reports")).to_contain_text("1 of 1 point became labels")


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
    forgive_failed_requests(console)
    page.get_by_label("folder on the server").fill("plate")
    click(page, "Preview")
    expect(page.locator("#preview")).to_contain_text("3 fields in 3 files")
    run_import(page)
    assert image_names(empty_project) == set(fields)


def test_an_interrupted_upload_sends_only_the_rest(page, empty_project, plate, console, tmp_path):
    def answer(route):
        query = parse_qs(urlsplit(route.request.url).query)
        sent.append((query["name"][0], int(query["offset"][0])))
        route.abort() if sent[-1][1] and broken else route.continue_()

    (tmp_path / "large.tif").write_bytes(max(plate.iterdir()).read_bytes() + bytes(2**24))
    files, sent, broken = [plate / "B02_s1.tif", tmp_path / "large.tif"], [], True
    page.route("**/files?*", answer)
    page.locator("#files").set_input_files(files)
    click(page, "Import")
    expect(page.get_by_role("alert")).to_contain_text("large.tif: The server does not answer")
    forgive_failed_requests(console)
    page.reload()
    expect(page.locator("#unfinished")).to_contain_text("after 2 files")
    sent, broken = [], False
    page.locator("#files").set_input_files(files)
    run_import(page)
    assert (sent, image_names(empty_project)) == ([("large.tif", 2**24)], {f.name for f in files})


def test_leicas_plate_is_shown_to_be_swapped_and_confirmed(page, empty_project, plate, tmp_path):
    name = "image--L0000--S00--U02--V00--J08--E00--O00--X00--Y00--T0000--Z00--C00.tif"
    page.locator("#files").set_input_files(shutil.copy(plate / "B02_s1.tif", tmp_path / name))
    click(page, "Import")
    expect(page.get_by_label("wells that I imaged")).to_be_focused()
    expect(page.get_by_role("img", name="Wells: A03")).to_be_visible()
    page.get_by_label("Swap rows and columns").check()
    expect(page.get_by_role("img", name="Wells: C01")).to_be_visible()
    page.get_by_label("wells that I imaged").check()
    run_import(page)
    assert {cell["well"] for cell in empty_project.cells().values()} == {"C01"}


def test_a_folder_read_in_place_is_missed_and_relinked(page, empty_project, plate, console):
    folder = shutil.copytree(plate, plate.with_name("in place"))
    page.get_by_label("folder on the server").fill(folder.name)
    page.get_by_label("Read it where it is").check()
    page.route("**/picture.png*", lambda route: route.continue_())  # so the browser keeps none
    run_import(page)
    thumbnail = page.locator("#thumbnails img").first
    expect(thumbnail).to_have_js_property("naturalWidth", 384)
    folder.rename(plate.with_name("archive"))
    page.reload()
    expect(page.locator("#relink")).to_contain_text("The files of 3 images are missing")
    expect(thumbnail).to_have_js_property("naturalWidth", 192)  # the picture that says so
    page.get_by_label("holds the originals now").fill("archive")
    click(page, "Relink")
    expect(thumbnail).to_have_js_property("naturalWidth", 384)
    expect(page.locator("#relink")).to_be_hidden()
    forgive_failed_requests(console)
