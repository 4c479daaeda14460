import pytest
from playwright.sync_api import expect

from tests.browser.acting import click, press, shown_cells, wait_until_saved


def give(project, stages):
    labels = [{"cell": cell, "stage": stage} for cell, stage in stages.items()]
    project.call("POST", "/labels", {"labels": labels})
    project.settle()


@pytest.fixture
def truth(project, fields):
    return project.true_stages(fields)


@pytest.fixture
def trained(project, truth):
    give(project, dict(list(truth.items())[::4]))
    return project


def test_the_report_arrives_by_itself_and_leaves_typing_alone(page, project, truth):
    project.open("model")
    expect(page.get_by_role("link", name="Label cells")).to_be_visible()
    field = page.get_by_label("Sure above")
    field.fill("9")
    give(project, dict(list(truth.items())[::2]))
    held_out = project.call("GET", "/model").json()["held_out"]
    expect(page.locator("#held-out")).to_contain_text(f"{held_out['right']} of {held_out['of']}")
    expect(page.locator("#curve circle")).to_have_count(4)
    expect(page.locator("#trade-off polyline")).to_be_attached()
    expect(field).to_be_focused()
    press(page, "5", "Enter")
    expect(page.get_by_text("Saved.")).to_be_in_viewport()
    assert project.call("GET", "/settings").json()["accept"] == 0.95


def test_a_square_opens_its_cells_and_undo_restores_the_label(page, trained):
    before = trained.labels()
    trained.open("model")
    square = page.get_by_role("link", name="labelled beginning, predicted beginning")
    count = int(square.inner_text())
    square.click()
    cells = shown_cells(page)
    assert [before[cell] for cell in cells] == ["beginning"] * count
    press(page, "3", "Enter", "2", "Backspace", "Space")
    page.locator(".cell").nth(3).click()
    page.locator("[data-stage=immature]").click()
    wait_until_saved(page)
    assert trained.labels() == before | {cells[0]: "mature", cells[3]: "immature"}
    expect(page.locator("#tally")).to_have_text(f"3 of {count} looked at · 2 changed")


def test_doubted_labels_are_kept_or_changed_and_then_leave_the_list(page, project, truth):
    slips = [cell for cell, stage in truth.items() if stage == "beginning"][:3]
    given = truth | dict.fromkeys(slips, "mature")
    give(project, given)
    project.open("model")
    page.locator("#doubts a").click()
    cells = shown_cells(page)
    slip = next(cell for cell in cells if cell in slips)
    expect(page.locator(f"#cell-{slip} .hint")).to_contain_text("beginning")
    press(page, *["Enter"] * len(cells))
    expect(page.locator("#done")).to_be_visible()
    page.locator(f"#cell-{slip}").click()
    press(page, "1")
    wait_until_saved(page)
    assert project.labels() == given | {slip: "beginning"}
    doubted = project.call("GET", "/model/doubts").json()["cells"]
    assert not {cell["cell"] for cell in doubted} & set(cells)


def test_a_version_is_pinned_and_unpinned(page, trained, truth):
    first = trained.call("GET").json()["model"]["version"]
    give(trained, dict(list(truth.items())[1::4]))
    trained.open("model")
    click(page, f"Pin model {first}")
    expect(page.locator(f"#version-{first}")).to_contain_text("in the counts")
    for tab in ("counts", "queue"):
        trained.open(tab)
        expect(page.get_by_role("link", name="pinned")).to_be_visible()
    page.get_by_role("link", name="pinned").click()
    click(page, "Unpin")
    expect(page.locator("#pinned")).to_be_hidden()
    trained.settle()
    assert trained.call("GET").json()["model"]["version"] > first


def test_merging_asks_first(page, trained):
    before = trained.labels()
    trained.open("stages")
    click(page, "Merge immature into another stage", "link")
    click(page, "Merge the stages")  # with no stage chosen
    click(page, "Cancel", "link")
    assert trained.labels() == before
    click(page, "Merge immature into another stage", "link")
    page.get_by_label("The stage that stays").select_option(index=2)
    click(page, "Merge the stages")
    expect(page.get_by_label("Name of mature")).to_be_visible()
    expect(page.get_by_label("Name of immature")).to_be_hidden()
    assert trained.labels() == {c: s.replace("immature", "mature") for c, s in before.items()}


def test_the_queue_says_why_a_cell_is_there_and_why_an_audit_has_no_suggestion(page, trained):
    trained.call("PATCH", "/settings", {"accept": 1, "review": 1})
    trained.settle()
    before = trained.labels()
    with page.expect_response("**/api/**/queue") as fetched:
        trained.open("queue")
    offers = fetched.value.json()["cells"]
    hints = {"audit": "", "rare": "rare stage?", "new": "unusual", "uncertain": ""}
    for cell in offers:
        expect(page.locator(f"#cell-{cell['id']} .hint")).to_have_text(hints[cell["reason"]])
    audit = next(cell["id"] for cell in offers if cell["reason"] == "audit")
    page.locator(f"#cell-{audit}").click()
    press(page, "Shift+V", "Enter")
    expect(page.locator("#why-audit")).to_be_visible()
    assert trained.labels() == before
    press(page, "2")
    expect(page.locator("#nudge")).to_be_hidden()
    wait_until_saved(page)
    assert trained.labels() == before | {audit: "immature"}


@pytest.mark.once
def test_a_stages_name_stays_text(page, trained):
    name = """<b id="x">'&amp;"""
    stage = trained.call("GET", "/stages").json()["stages"][0]["id"]
    trained.call("PUT", f"/stages/{stage}", {"name": name})
    for tab in ("model", f"stages/{stage}/merge", f"model/confused/{stage}/{stage}"):
        trained.open(tab)
        expect(page.locator("main")).to_contain_text(name)
        expect(page.locator("body b")).to_have_count(0)
    expect(page.locator(".cell .name").first).to_have_text(name)


def test_the_learners_are_compared_unasked_and_one_is_chosen(page, project, truth):
    give(project, dict(list(truth.items())[:60]))
    project.open("model")
    expect(page.get_by_text("recommended", exact=True)).to_be_visible()
    page.get_by_role("button", name="Use Hierarchical").click()
    expect(page.get_by_role("row", name="Hierarchical")).to_contain_text("in use")


def test_a_manager_screens_for_a_stage(page, trained):
    trained.open("model")
    page.get_by_label("Positive stage").select_option("mature")
    page.get_by_role("button", name="Save the screening").click()
    page.get_by_text("Choose from a table").click()
    page.get_by_role("button", name="Use 10%").click()
    expect(page.get_by_label("Working point")).to_have_value("10")
    trained.settle()
    called = trained.call("GET", "/counts").json()["rows"][0]["called_positive"]
    page.get_by_role("link", name=f"{called} cells").click()
    expect(page.get_by_role("heading", name="Cells called positive")).to_be_visible()


def test_only_the_ticked_cells_of_a_named_group_are_labelled(page, trained):
    trained.open("stages")
    page.get_by_role("link", name="Groups within beginning").click()
    boxes = page.locator(".group").first.get_by_role("checkbox")
    boxes.first.uncheck()
    ticked = {int(box.get_attribute("value").split("-")[1]) for box in boxes.all()[1:]}
    page.get_by_label("Name of group 1").fill("<i>small")
    page.get_by_role("button", name="Make the sub-stages").click()
    expect(page.get_by_label("Name of <i>small")).to_be_visible()
    assert {cell for cell, stage in trained.labels().items() if stage == "<i>small"} == ticked
