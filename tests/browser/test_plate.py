from playwright.sync_api import expect

from tests.browser.acting import click, press


def treatments(project):
    wells = project.call("GET", "/layout").json()["plates"][0]["wells"]
    return {well["well"]: well["condition"]["name"] for well in wells if well["condition"]["name"]}


def test_a_map_is_previewed_saved_painted_over_and_a_well_excluded(page, project):
    project.open("plate")
    page.get_by_label("Paste from a spreadsheet").fill("\t1\t2\nA\t<b>x</b>\t\nB\t\tDMSO")
    click(page, "Preview")
    expect(page.locator("#compounds li")).to_have_text(["1<b>x</b>", "2DMSO"])
    assert treatments(project) == {}
    click(page, "Save this layout")
    expect(page.locator("#preview")).to_be_hidden()

    page.get_by_label("Treatment", exact=True).fill("Noc 5 uM")
    page.locator("#well-C01").drag_to(page.locator("#well-C02"))
    click(page, "Paint")
    expect(page.locator("#saved")).to_have_text("Saved")
    page.locator("#wells").focus()
    press(page, "ArrowDown", "Shift+ArrowDown", "Enter")
    expect(page.locator("#saved")).to_have_text("Saved")
    painted = dict.fromkeys(["C01", "C02", "D02", "E02"], "Noc 5 µM")
    assert treatments(project) == {"A01": "<b>x</b>", "B02": "DMSO", **painted}

    page.locator("#well-B02").click()
    page.get_by_label("Reason to leave").fill("a bubble")
    click(page, "Exclude")
    expect(page.locator("#facts")).to_contain_text("a bubble")
    assert [i["name"] for i in project.call("GET", "/quality").json()["images"]] == ["B02_s1.tif"]


def test_a_folder_gets_a_treatment_and_an_image_is_excluded(page, empty_project, plate):
    empty_project.upload({"ctrl/one.tif": plate / "B02_s1.tif"})
    empty_project.open("plate")
    page.get_by_label("ctrl (1 image)").check()
    page.get_by_label("Treatment", exact=True).fill("DMSO")
    click(page, "Paint")
    expect(page.locator("#folders")).to_contain_text("DMSO · negative control")

    empty_project.open("images")
    page.locator("#thumbnails a").click()
    page.get_by_label("Reason").press_sequentially("a hair, 1 mm")
    click(page, "Exclude from the counts")
    expect(page.locator("#exclusion")).to_contain_text("left out of the counts: a hair, 1 mm")
    click(page, "Include again")
    expect(page.get_by_label("Reason")).to_be_visible()
