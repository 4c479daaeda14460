import pytest
from playwright.sync_api import expect

from tests.browser.acting import click, label_batch, press, shown_cells, sign_in, wait_until_saved


@pytest.fixture
def cells(page, project):
    """The first batch, on the screen."""
    project.open("queue")
    return shown_cells(page)


@pytest.fixture
def trained(page, project, fields, cells):
    label_batch(page, project.true_stages(fields))
    wait_until_saved(page)
    project.settle()
    return project


def forgive_failed_requests(console):
    console[:] = [text for text in console if text.startswith("Uncaught") or "Policy" in text]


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


def test_the_next_batch_is_on_hand_and_undo_returns_from_it(page, project, cells):
    with page.expect_response("**/api/**/queue") as fetched:
        press(page, *"1" * 23)
    following = [cell["id"] for cell in fetched.value.json()["cells"]]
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
    page.route("**/crop.png", lambda route: route.abort(), times=3)
    project.open("queue")
    shown_cells(page)
    for picture in page.locator(".cell img").all():
        expect(picture).not_to_have_js_property("naturalWidth", 0)
    assert len(console) == 3
    forgive_failed_requests(console)


def test_a_label_made_while_signed_out_is_saved_after_signing_in(page, project, cells, console):
    page.route("**/labels", lambda route: page.context.clear_cookies() or route.abort(), times=1)
    page.on("dialog", lambda dialog: dialog.accept())
    press(page, "2")
    page.wait_for_url("**/sign-in?*")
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
    tile = page.locator(".cell", has=page.locator(".aside", has_text="%")).first
    tile.click()
    first = int(tile.get_attribute("id").removeprefix("cell-"))
    suggested = tile.locator(".name").inner_text().removesuffix("?")
    press(page, "Enter")
    wait_until_saved(page)
    assert trained.labels() == before | {first: suggested}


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
    expect(page.locator("#standing .notice")).to_contain_text("mature cannot be predicted yet")


def test_an_empty_project_leads_to_stages_and_then_to_images(page, empty_project):
    empty_project.open("queue")
    expect(page.get_by_role("link", name="Add stages")).to_be_visible()
    empty_project.add_stages()
    page.reload()
    expect(page.get_by_role("link", name="Import images")).to_be_visible()
