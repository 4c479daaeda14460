from itertools import groupby

import pytest
from playwright.sync_api import expect

from tests.browser.acting import (
    click,
    forgive_failed_requests,
    press,
    record_batches,
    shown_cells,
    sign_in,
    wait_for_crops,
    wait_until_saved,
)

pytestmark = pytest.mark.once


@pytest.fixture
def cells(page, project):
    """The first batch, on the screen."""
    project.open("queue")
    return shown_cells(page)


@pytest.fixture
def trained(project, fields):
    truth = project.true_stages(fields)
    cells = [cell["id"] for cell in project.call("POST", "/queue", {"size": 24}).json()["cells"]]
    project.call("POST", "/labels", {"labels": [{"cell": c, "stage": truth[c]} for c in cells]})
    project.settle()
    return project


def test_keys_arrows_and_clicks_label_the_cell_under_the_cursor(page, project, cells):
    press(page, "1", "ArrowRight", "2", "Space", "ArrowDown", "0")
    page.locator(".cell").nth(20).click()
    page.locator("[data-stage=mature]").click()
    press(page, "1")
    wait_until_saved(page)
    wanted = {0: "beginning", 2: "immature", 12: "not a cell", 20: "mature", 21: "beginning"}
    assert project.labels() == {cells[index]: stage for index, stage in wanted.items()}
    expect(page.locator(".cell").nth(3)).to_contain_text("can’t tell")


def test_a_held_key_labels_one_cell(page, project, cells):
    for _ in range(5):
        page.keyboard.down("1")
    wait_until_saved(page)
    assert project.labels() == {cells[0]: "beginning"}


def test_undo_steps_back_through_a_correction(page, project, cells):
    press(page, "1", "2", "ArrowLeft", "3", "1", "Backspace", "Control+z")
    wait_until_saved(page)
    assert project.labels() == {cells[0]: "beginning", cells[1]: "immature"}
    press(page, "Backspace", "Backspace", "Backspace")
    wait_until_saved(page)
    assert project.labels() == {}


def test_the_next_batch_is_on_hand_and_undo_returns_from_it(page, project):
    batch = record_batches(page)
    project.open("queue")
    cells = shown_cells(page)
    press(page, *"1" * 23)
    following = batch(1)
    assert not set(following) & set(cells)
    press(page, "2")
    assert shown_cells(page) == following
    press(page, "Backspace")
    assert shown_cells(page) == cells
    press(page, "3")
    assert shown_cells(page) == following
    wait_until_saved(page)
    assert project.labels() == dict.fromkeys(cells, "beginning") | {cells[-1]: "mature"}


def test_labels_made_offline_arrive_later_in_order(page, project, cells, console):
    page.context.set_offline(True)
    press(page, "1", "2", "Backspace", "3")
    expect(page.locator("#offline")).to_contain_text("not saved yet (4)")
    assert project.labels() == {}
    page.context.set_offline(False)
    wait_until_saved(page)
    expect(page.locator("#offline")).to_be_hidden()
    assert project.labels() == {cells[0]: "beginning", cells[1]: "mature"}
    forgive_failed_requests(console)


def test_a_crop_that_failed_to_load_is_fetched_again(page, project, console):
    page.route("**/crop.png*", lambda route: route.abort(), times=3)
    project.open("queue")
    shown_cells(page)
    wait_for_crops(page)
    assert len(console) == 3
    forgive_failed_requests(console)


def test_a_label_made_while_signed_out_is_saved_after_signing_in(page, project, cells, console):
    page.route("**/labels", lambda route: page.context.clear_cookies() or route.abort(), times=1)
    page.on("dialog", lambda dialog: dialog.accept())
    press(page, "2")
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    sign_in(page)
    assert cells[0] not in shown_cells(page)
    assert project.labels() == {cells[0]: "immature"}
    forgive_failed_requests(console)


def test_a_refused_label_is_reported_and_holds_up_no_other(page, project, cells, console):
    project.add_stages(["beginning", "immature"])
    press(page, "3", "1")
    expect(page.locator("#refused")).to_contain_text("no stage named “mature”")
    wait_until_saved(page)
    assert project.labels() == {cells[1]: "beginning"}
    expect(page.locator(".cell.answered")).to_have_count(1)
    forgive_failed_requests(console)


def test_a_suggestion_becomes_a_label_only_when_confirmed(page, trained):
    trained.call("PATCH", "/settings", {"accept": 1, "review": 1})
    trained.settle()
    before = trained.labels()
    trained.open("queue")
    wait_for_crops(page)
    names = dict(zip(shown_cells(page), page.locator(".cell .name").all_inner_texts(), strict=True))
    suggested = {cell: name[:-1] for cell, name in names.items() if name.endswith("?")}
    assert 0 < len(suggested) < len(names)
    assert len(list(groupby(names.values()))) == len(set(names.values()))
    assert trained.labels() == before
    press(page, "Enter")
    wait_until_saved(page)
    assert trained.labels() == before | suggested


def test_with_no_doubtful_cell_the_page_says_so_and_offers_a_check(page, trained):
    trained.open("model")
    page.get_by_label("Needs a look below").fill("5")
    click(page, "Save the thresholds")
    expect(page.get_by_text("Saved.")).to_be_visible()
    trained.settle()
    trained.open("queue")
    expect(page.get_by_text("No cell is below 5% confidence")).to_be_visible()
    click(page, "Check some random cells")
    expect(page.locator(".cell")).to_have_count(24)
    expect(page.get_by_text("No cell is below")).to_be_hidden()


def test_a_stage_with_no_example_is_named(page, project, cells):
    press(page, *"12" * 12)
    expect(page.locator("#model")).to_contain_text("mature cannot be predicted yet")


def test_an_empty_project_leads_to_stages_and_then_to_images(page, empty_project):
    empty_project.open("queue")
    expect(page.get_by_role("link", name="Add stages")).to_be_visible()
    empty_project.add_stages()
    page.reload()
    expect(page.get_by_role("link", name="Import images")).to_be_visible()


def test_a_range_a_drag_and_single_picks_are_labelled_together(page, project, cells):
    tiles = page.locator(".cell")
    press(page, "Shift+ArrowRight", "Shift+ArrowRight", "1")
    tiles.nth(5).click()
    tiles.nth(8).click(modifiers=["Shift"])
    tiles.nth(6).click(modifiers=["Control"])
    tiles.nth(23).click(modifiers=["Control"])
    press(page, "2")
    tiles.nth(10).hover()
    page.mouse.down()
    tiles.nth(19).hover()
    page.mouse.up()
    press(page, "3", "Control+a", "Escape", "0")
    wait_until_saved(page)
    wanted = {
        "beginning": (0, 1, 2),
        "immature": (5, 7, 8, 23),
        "mature": (10, 11, 18, 19),
        "not a cell": (20,),
    }
    assert project.labels() == {cells[at]: stage for stage, some in wanted.items() for at in some}


def test_redo_goes_forward_again_into_the_next_batch(page, project, cells):
    press(page, "2", "Control+a", "1")
    expect(page.locator(f"#cell-{cells[0]}")).to_have_count(0)
    following = shown_cells(page)
    press(page, "3", *["Backspace"] * 3)
    wait_until_saved(page)
    assert project.labels() == {}
    press(page, "Shift+Backspace", "Control+Shift+z", "Control+y")
    wait_until_saved(page)
    assert shown_cells(page) == following
    assert project.labels() == dict.fromkeys(cells, "beginning") | {following[0]: "mature"}
    press(page, "Backspace", "2")
    expect(page.locator("#redo")).to_be_disabled()


def test_keys_typed_into_a_note_or_the_sheet_label_nothing(page, project, cells):
    press(page, "?")
    expect(page.get_by_role("dialog", name="Keys")).to_be_visible()
    press(page, "1", "?", "Shift+F")
    expect(page.get_by_role("dialog", name="The cell in its field")).to_be_visible()
    press(page, "1", "Shift+F", "Shift+N")
    page.keyboard.type("2 nuclei? <b>F")
    press(page, "Enter")
    expect(page.locator(".cell .noted").first).to_be_visible()
    press(page, "3")
    wait_until_saved(page)
    assert project.labels() == {cells[0]: "mature"}
    notes = project.call("GET", f"/cells/{cells[0]}/history").json()["notes"]
    assert list(notes.values()) == ["2 nuclei? <b>F"]


def test_a_note_from_an_earlier_visit_is_shown_before_it_is_replaced(page, project, cells):
    project.call("POST", "/notes", {"cell": cells[0], "text": "folded"})
    press(page, "Shift+N")
    expect(page.locator("#note-text")).to_have_value("folded")


def test_the_well_is_hidden_until_asked_for_and_the_outline_can_go(page, project, cells):
    origin = page.locator(".cell .origin").first
    expect(origin).to_be_hidden()
    press(page, "Shift+W", "Shift+O")
    expect(origin).to_be_visible()
    expect(origin).to_contain_text(project.cells()[cells[0]]["well"])
    expect(page.locator(".cell img[src*='outline=false']")).to_have_count(24)


def test_parents_and_stages_past_nine_have_keys_that_no_command_takes(page, project):
    stages = [{"name": f"s{n}", "parent": "late" if n > 9 else None} for n in range(1, 12)]
    stages[0]["key"] = "n"
    project.call("PUT", "/stages", {"stages": stages})
    project.open("queue")
    cells = shown_cells(page)
    family = page.get_by_role("group", name="late").get_by_role("button")
    expect(family.locator("span")).to_have_text(["late", "s10", "s11"])
    press(page, "n", *family.locator("kbd").all_inner_texts(), "Shift+N")
    expect(page.locator("#noting")).to_be_visible()
    wait_until_saved(page)
    assert project.labels() == dict(zip(cells, ["s1", "late", "s10", "s11"], strict=False))
    expect(page.locator(".cell").last).to_be_in_viewport(ratio=1)


def test_one_large_cell_stands_beside_examples_of_each_stage(page, trained):
    trained.call("PATCH", "/settings", {"accept": 1, "review": 1})
    trained.settle()
    before = trained.labels()
    trained.open("queue")
    cells = shown_cells(page)
    press(page, "Control+a", "Shift+V")
    for stage in set(before.values()):
        row = f"[data-examples={stage}]"
        wait_for_crops(page, row)
        for crop in page.locator(f"{row} img").all():
            assert before[int(crop.get_attribute("src").split("/")[-2])] == stage
    press(page, "2")
    page.locator(".cell").last.click()
    wait_for_crops(page, "#large")
    assert f"/{cells[-1]}/" in page.locator("#large img").get_attribute("src")
    suggested = page.locator("#large .name").inner_text().removesuffix("?")
    press(page, "Enter")
    wait_until_saved(page)
    assert trained.labels() == before | {cells[0]: "immature", cells[-1]: suggested}
