from playwright.sync_api import expect

from tests.browser.acting import click


def test_a_manager_queues_audits_and_opens_a_wells_cells(page, project, fields):
    truth = list(project.true_stages(fields).items())[::5]
    project.call("POST", "/labels", {"labels": [{"cell": c, "stage": s} for c, s in truth]})
    project.settle()
    project.open("counts")
    page.get_by_label("I need every share").fill("1")
    project.call("POST", "/labels/clear", {"cells": [truth[0][0]]})
    expect(page.locator("#counts")).to_contain_text(f"from {len(truth) - 1} labels")
    page.wait_for_event("response", lambda response: response.status == 204)
    expect(page.get_by_label("I need every share")).to_have_value("1")

    click(page, "How many more labels?")
    more = project.call("GET", "/precision?half_width=0.01").json()["more_audits"]
    click(page, f"Queue {more} audits")
    expect(page.locator("#audits-asked")).to_contain_text(f"{more} audits")

    well = project.call("GET", "/counts?by=well").json()["rows"][0]
    page.locator("a.spot").first.click()
    expect(page.locator("h1")).to_have_text(f"Cells of well {well['group']}")
    page.get_by_label("Stage", exact=True).select_option(well["stage"])
    click(page, "Show")
    expect(page.locator("#gallery img")).to_have_count(well["count"])
