from playwright.sync_api import expect
from sqlalchemy import update

from celltally.db.tables import Image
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


def test_a_long_films_charts_arrive_later_and_keep_up(page, project, site, monkeypatch):
    monkeypatch.setattr("celltally.web.pages.counts.LONG_FILM", 0)
    with site.database.write() as session:
        session.execute(update(Image).values(time_point=Image.id % 2))
    project.open("counts")
    expect(page.locator("#over-time svg.chart")).to_have_count(1)
    with site.database.write() as session:
        session.execute(update(Image).values(time_point=Image.time_point + 70))
    expect(page.locator("#time-point")).to_contain_text("of time point 7")
    expect(page.locator("#over-time")).to_contain_text("marks time point 7")
