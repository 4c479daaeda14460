import numpy as np
import pytest
import tifffile
from playwright.sync_api import expect
from skimage.draw import disk

from tests.browser.acting import click, press

pytestmark = pytest.mark.once

HEIGHT, WIDTH, RADIUS = 160, 240, 14
LEFT, RIGHT, MIDDLE, EDGE, MISSED = (40, 40), (66, 40), (120, 80), (236, 40), (60, 120)


@pytest.fixture
def field(page, empty_project, tmp_path):
    """Five discs, of which the Cellpose mask beside the image leaves one out."""
    mask = np.zeros((HEIGHT, WIDTH), np.uint16)
    for number, (x, y) in enumerate((LEFT, RIGHT, MIDDLE, EDGE, MISSED), 1):
        mask[disk((y, x), RADIUS, shape=mask.shape)] = number
    pixels = np.random.default_rng(0).poisson(20 + 400 * (mask > 0)).astype(np.uint16)
    tifffile.imwrite(tmp_path / "a.tif", pixels)
    tifffile.imwrite(tmp_path / "a_cp_masks.tif", mask * (mask < 5))
    empty_project.add_stages()
    empty_project.open("images")
    page.locator("#files").set_input_files(sorted(tmp_path.glob("*.tif")))
    expect(page.get_by_label("Use the 1 Cellpose mask")).to_be_checked()
    click(page, "Import")
    page.locator("#thumbnails a").click()
    expect(page.locator("path.cell")).to_have_count(4)
    return empty_project


def on_screen(page, point):
    box = page.locator("#field-view img.overview").bounding_box()
    scale = box["width"] / WIDTH
    return box["x"] + (point[0] + 0.5) * scale, box["y"] + (point[1] + 0.5) * scale


def tap(page, *points):
    for point in points:
        page.mouse.click(*on_screen(page, point))


def draw(page, *points):
    first, *rest = (on_screen(page, point) for point in points)
    page.mouse.move(*first)
    page.mouse.down()
    for point in rest:
        page.mouse.move(*point, steps=4)
    page.mouse.up()


def centres(project):
    return {(round(float(c["x"])), round(float(c["y"]))): i for i, c in project.cells().items()}


def label(project, point):
    labels = [{"cell": centres(project)[point], "stage": "mature"}]
    project.call("POST", "/labels", {"labels": labels})


def expect_cells(page, count):
    expect(page.locator("#cell-count")).to_have_text(f"{count} cells")
    expect(page.locator("path.cell")).to_have_count(count)


def test_outlines_stay_on_their_cells_when_zoomed_and_moved(page, field):
    expect(page.locator("path.border")).to_have_count(1)
    before = on_screen(page, LEFT)
    click(page, "Zoom in")
    draw(page, MIDDLE, (140, 90))
    assert on_screen(page, LEFT) != before
    box = page.locator(f'[data-cell="{centres(field)[MIDDLE]}"]').evaluate(
        "path => path.getBoundingClientRect().toJSON()"
    )
    corner = on_screen(page, np.subtract(MIDDLE, RADIUS - 0.5))
    assert (box["x"], box["y"]) == pytest.approx(corner, abs=4)


def test_a_cell_is_added_by_a_click_and_by_drawing(page, field):
    press(page, "a")
    tap(page, MISSED)
    expect_cells(page, 5)
    draw(page, (170, 110), (190, 110), (190, 130), (170, 130))
    expect_cells(page, 6)
    assert {MISSED, (180, 120)} < set(centres(field))


def test_a_refused_correction_says_why(page, field, console):
    press(page, "a")
    tap(page, MIDDLE)
    expect(page.get_by_role("alert")).to_have_text("There is a cell here already.")
    assert "422" in console.pop()


def test_two_cells_are_merged_and_split_again(page, field):
    press(page, "m")
    tap(page, LEFT, RIGHT)
    expect_cells(page, 3)
    press(page, "s")
    draw(page, (40, 15), (40, 65))
    expect_cells(page, 4)


def test_the_keyboard_alone_removes_a_cell(page, field):
    press(page, "r", "Enter")
    expect_cells(page, 3)
    assert set(centres(field)) > {LEFT, RIGHT}
    assert MIDDLE not in centres(field)


def test_removing_a_labelled_cell_asks_first_and_its_label_waits(page, field):
    label(field, MIDDLE)
    page.reload()
    expect_cells(page, 4)
    press(page, "r")
    tap(page, MIDDLE)
    click(page, "Keep it")
    assert len(field.labels()) == 1
    tap(page, MIDDLE)
    click(page, "Remove it")
    expect_cells(page, 3)
    click(page, "Review labels", "link")
    expect(page.locator("#review")).to_contain_text("lost its outline")
    press(page, "0")
    expect(page.locator("main")).to_contain_text("No label is waiting")
    assert field.labels() == {}


def test_the_label_of_a_split_cell_goes_to_the_part_that_is_ticked(page, field):
    label(field, MIDDLE)
    press(page, "s")
    tap(page, (120, 60), (120, 100))
    expect_cells(page, 5)
    field.open("counts")
    click(page, "Review labels", "link")
    page.wait_for_load_state()
    second = int(page.get_by_role("checkbox").nth(1).get_attribute("value"))
    press(page, "Enter", "1", "2", "1", "Enter")
    expect(page.locator("main")).to_contain_text("No label is waiting")
    assert field.labels() == {second: "mature"}


def test_masks_replace_the_outlines_of_an_image_that_is_here_already(page, field, tmp_path):
    mask = np.zeros((HEIGHT, WIDTH), np.uint16)
    mask[disk(MISSED[::-1], RADIUS)] = 7
    tifffile.imwrite(tmp_path / "a_nuclei.tif", mask)
    field.open("images")
    page.get_by_text("Import images, masks").click()
    page.get_by_text("Masks that you already have").click()
    page.get_by_label("Nucleus masks").set_input_files(tmp_path / "a_nuclei.tif")
    click(page, "Import")
    expect(page.locator("#overview h2")).to_have_text("1 image · 1 cell")
    assert set(centres(field)) == {MISSED}
