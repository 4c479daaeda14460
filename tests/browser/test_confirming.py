"""Correcting a few suggestions and confirming the rest, and what that costs a person."""

import random
from itertools import cycle

import pytest
from playwright.sync_api import expect

from celltally.imaging.simulation import STAGES
from tests.browser.acting import (
    click,
    forgive_failed_requests,
    label_batch,
    press,
    record_batches,
    shown_cells,
    suggest,
    wait_for_crops,
    wait_until,
    wait_until_saved,
)

pytestmark = pytest.mark.once

COUNT_PRESSES = """() => {
  window.presses = 0;
  for (const kind of ["keydown", "mousedown"]) addEventListener(kind, () => presses++, true);
}"""


@pytest.fixture
def truth(project, fields):
    return project.true_stages(fields)


def another(stage):
    return STAGES[STAGES.index(stage) - 1]


def give(page, stage):
    press(page, str(STAGES.index(stage) + 1))


def zoom(page, tile):
    click(page, "View")
    page.get_by_label("Zoom").fill(str(tile))
    page.reload()


def work_through_batch(page, truth):
    """Goes to each cell that needs a key, by a click unless it is next, and confirms the rest."""
    wait_for_crops(page)
    page.wait_for_timeout(500)  # a look at the cells
    cells, names = shown_cells(page), page.locator(".cell .name").all_inner_texts()
    wrong = [at for at, cell in enumerate(cells) if names[at] != f"{truth[cell]}?"]
    cursor = 0
    for at in wrong:
        if at > cursor:
            page.locator(".cell").nth(at).click()
        give(page, truth[cells[at]])
        cursor = at + 1
    if len(wrong) < len(cells):
        press(page, "Enter")
    expect(page.locator(f"#cell-{cells[0]}")).to_have_count(0)
    return cells


def presses_per_label(page, project, truth, batches):
    before = project.labels()
    project.open("queue")
    page.evaluate(COUNT_PRESSES)
    cells = [cell for _ in range(batches) for cell in work_through_batch(page, truth)]
    wait_until_saved(page)
    assert project.labels() == before | {cell: truth[cell] for cell in cells}
    cost = page.evaluate("presses") / len(cells)
    print(f"{cost:.2f} presses for each of {len(cells)} labels")
    return cost


def test_suggestions_85_percent_right_take_half_a_press_a_label(page, project, truth):
    """Of every 67 cells 7 are audits, and 9 of the other 60 have a wrong suggestion."""
    kinds = random.Random(0).sample(["audit"] * 7 + ["wrong"] * 9 + ["right"] * 51, 67)
    turns = cycle(kinds)

    def stage_of(cell):
        return {"audit": None, "wrong": another(truth[cell]), "right": truth[cell]}[next(turns)]

    suggest(page, stage_of)
    assert presses_per_label(page, project, truth, batches=5) <= 0.5


def test_the_real_queue_takes_at_most_one_press_a_label(page, project, truth):
    project.call("PATCH", "/settings", {"accept": 1, "review": 1})
    project.open("queue")
    label_batch(page, truth)
    wait_until_saved(page)
    project.settle()
    assert presses_per_label(page, project, truth, batches=3) <= 1


def test_47_of_50_take_three_corrections_and_one_action_which_one_undo_takes_back(
    page, project, truth
):
    project.open("queue")
    zoom(page, 104)
    offered = shown_cells(page)
    assert len(offered) == 50
    wrong = offered[5::20]
    suggest(page, lambda cell: another(truth[cell]) if cell in wrong else truth[cell])
    page.reload()
    wait_for_crops(page)
    for cell in wrong:
        page.locator(f"#cell-{cell}").click()
        give(page, truth[cell])
    press(page, "Enter")
    wait_until_saved(page)
    assert project.labels() == {cell: truth[cell] for cell in offered}
    press(page, "Control+z")
    wait_until_saved(page)
    assert project.labels() == {cell: truth[cell] for cell in wrong}
    assert set(shown_cells(page)) == set(offered)


def test_only_cells_on_the_screen_with_a_picture_are_confirmed(page, project, console):
    suggest(page, lambda cell: "mature")
    project.open("queue")
    broken = shown_cells(page)[1]
    page.route(f"**/cells/{broken}/crop.png*", lambda route: route.abort())
    zoom(page, 304)
    cells = shown_cells(page)
    for at in (0, 2, 3):
        expect(page.locator(".cell img").nth(at)).not_to_have_js_property("naturalWidth", 0)
    press(page, "Enter", "Enter")
    expect(page.locator("#why-unseen")).to_be_visible()
    wait_until_saved(page)
    assert set(project.labels()) == set(cells[:4]) - {broken}
    forgive_failed_requests(console)


def test_a_selection_is_confirmed_alone_and_a_double_click_confirms_one_batch(page, project):
    batch, loaded = record_batches(page), []
    page.on("requestfinished", lambda request: loaded.append(request.url))
    page.clock.set_fixed_time("2030-01-01")  # so the two clicks count as a double one
    suggest(page, lambda cell: "mature")
    project.open("queue")
    cells = shown_cells(page)
    wait_for_crops(page)
    press(page, "Shift+ArrowRight", "Enter")
    wait_until_saved(page)
    assert set(project.labels()) == set(cells[:2])
    press(page, *"3" * 14)
    crops = [f"/cells/{cell}/crop.png" for cell in batch(1)]
    wait_until(page, lambda: all(crop in " ".join(loaded) for crop in crops))
    page.locator("#accept").dblclick()
    wait_until_saved(page)
    assert set(project.labels()) == set(cells)
