import re

import numpy as np
import pytest
import tifffile
from playwright.sync_api import expect
from skimage.draw import disk

from tests.browser.acting import click, press, wait_until

pytestmark = pytest.mark.once

HEIGHT, WIDTH, RADIUS = 400, 2_400, 30
PLACES = [(1_200, 200), (1_300, 200), (300, 100)]


@pytest.fixture
def field(page, empty_project, tmp_path):
    """Three discs in two channels, at half a micrometre to the pixel."""
    mask = np.zeros((HEIGHT, WIDTH), np.uint16)
    for number, (x, y) in enumerate(PLACES, 1):
        mask[disk((y, x), RADIUS)] = number
    pixels = np.random.default_rng(0).poisson([20 + 400 * (mask > 0)] * 2).astype(np.uint16)
    metadata = {"axes": "CYX", "unit": "um"}
    tifffile.imwrite(tmp_path / "a.tif", pixels, imagej=True, resolution=(2, 2), metadata=metadata)
    tifffile.imwrite(tmp_path / "a_masks.tif", mask)
    project = empty_project
    project.add_stages()
    path = f"/imports/{project.call('POST', '/imports', {}).json()['id']}"
    for file, role in (("a.tif", "image"), ("a_masks.tif", "masks")):
        project.call("PUT", f"{path}/files", (tmp_path / file).read_bytes(), name=file, role=role)
    project.call("POST", f"{path}/start")
    project.settle()
    project.image = f"images/{project.call('GET', '/images').json()['images'][0]['id']}"
    project.ids = sorted(project.cells())
    return project


def outline(page, cell):
    return page.locator(f'path[data-cell="{cell}"]')


def expect_said(page, text):
    expect(page.locator("#hint")).to_contain_text(text)


def test_cells_are_labelled_by_keys_and_clicks_and_each_is_undone(page, field):
    first, second, third = field.ids
    field.open(f"{field.image}?cell={first}")
    expect_said(page, "Cell 1: no stage yet")
    press(page, "1", "2", ".", "2", "Escape", "f", "3")
    outline(page, third).click()
    expect_said(page, "Cell 3 is labelled")
    stages = page.locator("[data-stage]").evaluate_all("all => all.map(b => b.dataset.stage)")
    assert field.labels() == {first: stages[1], second: stages[1], third: stages[2]}
    expect(page.locator(".marks text")).to_have_text(["2✓", "2✓", "3✓"])
    press(page, "Backspace", "Control+z", "Backspace")
    expect_said(page, "cell 1 is taken back")
    assert field.labels() == {first: stages[0]}
    expect(page.locator("path.cell.human")).to_have_count(1)


def test_labels_and_undos_made_offline_outlive_the_page(page, field, console):
    first, second, third = field.ids
    stages = [stage["name"] for stage in field.call("GET", "/stages").json()["stages"]]
    field.call("POST", "/labels", {"labels": [{"cell": first, "stage": stages[2]}]})
    field.open(f"{field.image}?cell={first}")
    expect_said(page, "Cell 1")
    page.route("**/labels*", lambda route: route.abort())
    press(page, "1", "Backspace", ".", "2", ".", "2", "Backspace")
    expect(page.locator("#offline")).to_contain_text("not saved yet (5)")
    expect(page.locator(".marks text")).to_have_text(["3✓", "2✓", ""])
    other = page.context.new_page()
    page.close()
    other.goto(f"{field.url}/cells")
    field.page = other
    wait_until(
        other, lambda: not other.evaluate("Object.keys(localStorage).join()").count("unsaved")
    )
    assert field.labels() == {first: stages[2], second: stages[1]}
    assert field.call("GET", f"/cells/{third}/history").json()["entries"][-1]["action"] == "clear"
    console.clear()


def test_a_label_that_was_not_saved_is_not_shown_as_one(page, field, console):
    field.open(f"{field.image}?cell={field.ids[0]}")
    expect_said(page, "Cell 1")
    page.route("**/labels", lambda route: route.fulfill(status=422, json={"detail": "No."}))
    press(page, "1")
    expect(page.get_by_role("alert")).to_contain_text("not saved")
    expect(page.locator("path.cell.human")).to_have_count(0)
    console.clear()


def test_a_close_up_is_sharp_in_place_and_has_a_true_scale_bar(page, field):
    field.open(f"{field.image}?cell={field.ids[0]}")
    detail = page.locator("img.detail")
    expect(detail).to_have_attribute("src", re.compile(r"left=[1-9]"))
    left, right = map(int, re.findall(r"(?:left|right)=(\d+)", detail.get_attribute("src")))
    assert detail.evaluate("picture => picture.naturalWidth") == right - left
    whole = page.locator("img.overview").bounding_box()
    scale = whole["width"] / WIDTH
    assert detail.bounding_box()["x"] == pytest.approx(whole["x"] + left * scale, abs=1.5)
    length, unit = page.locator("#scale").inner_text().split()
    drawn = page.locator("#scale").bounding_box()["width"] / scale * 0.5
    assert (drawn, unit) == (pytest.approx(float(length), rel=0.01), "µm")


def test_the_look_is_kept_from_page_to_page_and_channels_are_named(page, field):
    field.open("queue")
    crop = page.locator("main img[src*='crop.png']").first
    click(page, "View")
    page.get_by_label("Crop size").fill("2")
    page.get_by_label("Zoom").fill("304")
    page.locator("#look").get_by_label("Outline").uncheck()
    page.get_by_label("Brightness").first.fill("1")
    page.get_by_role("checkbox", name="Channel 2").uncheck()
    expect(crop).to_have_attribute(
        "src", re.compile("size=320&span=2&outline=false.*gain=2&gain=0")
    )
    click(page, "Names and colours…")
    page.get_by_role("textbox", name="Channel 1", exact=True).fill("")
    page.keyboard.type("<script>1\n")
    expect(page.locator("#look-naming")).to_be_hidden()
    field.open(field.image)
    press(page, "c")
    expect(page.locator("#look-state")).to_have_text("<script>1 alone")
    for picture in (page.locator("img.overview"), page.locator("#tally img").first):
        expect(picture).to_have_attribute("src", re.compile("gain=2&gain=0&alone=1"))
    assert field.labels() == {}


def test_one_key_shows_a_cell_in_its_field_and_tells_nothing_else(page, field):
    field.open("queue")
    page.locator("main img[src*='crop.png']").first.wait_for()
    press(page, "Shift+F")
    dialog = page.get_by_role("dialog", name="The cell in its field")
    expect(dialog.locator("img:not(.waiting)")).to_have_count(2)
    assert "a.tif" not in dialog.inner_html()
    expect(dialog.get_by_role("link")).to_have_count(0)
    press(page, "Escape")
    expect(dialog).to_be_hidden()
