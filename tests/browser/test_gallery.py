import re
from statistics import median

from playwright.sync_api import expect

from celltally.imaging.simulation import STAGES
from tests.browser.acting import click, press


def shown(page):
    page.locator(".found img").first.wait_for()
    page.wait_for_load_state("domcontentloaded")
    return page.locator(".found").evaluate_all("all => all.map(tile => +tile.dataset.cell)")


def selected(page):
    tiles = page.locator(".found").evaluate_all("all => all.map(tile => tile.ariaSelected)")
    return [index for index, state in enumerate(tiles) if state == "true"]


def saved(page, project):
    expect(page.locator("#saved")).to_have_text("All saved")
    expect(page.locator("#saved")).to_be_visible()
    return project.labels()


def test_cells_are_selected_relabelled_and_taken_back(page, project, console):
    project.call(
        "POST", "/labels", {"labels": [{"cell": min(project.cells()), "stage": STAGES[2]}]}
    )
    project.open("cells")
    cells, crops = shown(page), page.locator(".found .crop")
    across = sum(
        crop.bounding_box()["y"] == crops.first.bounding_box()["y"] for crop in crops.all()
    )
    crops.nth(1).drag_to(crops.nth(across + 2))
    assert selected(page) == [1, 2, across + 1, across + 2]
    crops.nth(0).click()
    crops.nth(2).click(modifiers=["Shift"])
    crops.nth(4).click(modifiers=["ControlOrMeta"])
    press(page, "1")
    first = {cells[index]: STAGES[0] for index in (0, 1, 2, 4)}
    assert saved(page, project) == first
    press(page, "ArrowLeft", "Shift+ArrowLeft", "Control+ArrowDown", " ")
    assert selected(page) == [2, 3, across + 2]
    press(page, "Control+a")
    page.locator(f"[data-stage='{STAGES[1]}']").click()
    assert saved(page, project) == dict.fromkeys(cells, STAGES[1])
    press(page, "Backspace", "Control+z")
    assert saved(page, project) == {cells[0]: STAGES[2]}
    expect(page.locator(".found .name").first).to_have_text(STAGES[2])

    page.context.set_offline(True)
    press(page, "Control+y", "Control+y", "Control+z")
    expect(page.locator("#offline")).to_be_visible()
    expect(page.locator(".found .name").first).to_have_text(STAGES[0])
    page.context.set_offline(False)
    assert saved(page, project) == first
    console.clear()


def test_cells_are_found_by_filter_by_likeness_and_by_novelty(page, project, fields):
    truth = project.true_stages(fields)
    labels = [{"cell": cell, "stage": truth[cell]} for cell in list(truth)[::5]]
    project.call("POST", "/labels", {"labels": labels})
    project.settle()
    predicted = (c for c in project.cells().values() if c["confidence"] and c["stage"] == STAGES[0])
    sureness = {int(cell["cell"]): 100 * float(cell["confidence"]) for cell in predicted}
    least = round(median(sureness.values()) - 0.005, 2)
    ours = [cell for cell, percent in sureness.items() if percent >= least]
    project.open("cells")
    page.get_by_label("Stage", exact=True).select_option(STAGES[0])
    page.get_by_label("Least confidence").fill(str(least))
    click(page, "Show")
    expect(page).to_have_url(re.compile(r"\?stage=[^&]+&min_confidence=0\.\d+$"))
    assert shown(page) == ours[:48]
    expect(page.locator("#total")).to_contain_text(f"{len(ours)} cells")

    press(page, "ArrowRight", "Shift+F")
    expect(page.get_by_role("dialog")).to_be_visible()
    press(page, "Escape", "Shift+M")
    expect(page.get_by_role("heading", level=1)).to_have_text(f"More like cell {ours[0]}")
    alike = [cell["id"] for cell in project.call("GET", "/cells", like=ours[0]).json()["cells"]]
    assert shown(page) == alike[:48]
    press(page, "Shift+N")
    expect(page).to_have_url(re.compile("page=2"))
    assert shown(page) == alike[48:96]

    click(page, "Show me something new", "link")
    expect(page).to_have_url(re.compile("new=true"))
    new = shown(page)
    assert not set(new) & set(project.labels())
    press(page, "Enter")
    expect(page).to_have_url(re.compile(f"/cells/{new[0]}$"))
