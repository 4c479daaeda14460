import re

import pytest

from celltally.db.tables import Project
from celltally.services import jobs
from celltally.web.pages.wording import percent
from celltally.worker import ledger

PAGES = (
    "images",
    "images/1",
    "outlines",
    "reviews",
    "stages",
    "queue",
    "model",
    "model/doubts",
    "model/confused/2/3",
    "counts",
    "cells",
    "jobs",
    "settings",
)
FORMS = (
    "stages",
    "stages/save",
    "stages/2/merge",
    "model/thresholds",
    "model/pin",
    "counts/audits",
    "jobs/1/cancel",
    "jobs/1/retry",
    "settings",
)


def page(lab, tab):
    response = lab.client.get(f"/projects/p/{tab}")
    assert response.status_code == 200
    return response.text


def table(html, section):
    """The text of each cell of each body row of the section's table."""
    body = re.search(rf'id="{section}".*?<tbody>(.*?)</tbody>', html, re.S)[1]
    rows = [re.findall(r"<t[hd][^>]*>(.*?)</t[hd]>", row, re.S) for row in body.split("</tr>")]
    plain = re.compile(r"<svg.*?</svg>|<[^>]+>", re.S)
    return [[" ".join(plain.sub("", cell).split()) for cell in row] for row in rows[:-1]]


def test_every_page_and_form_checks_who_is_asking(lab):
    clients = {role: lab.client_as(role, role) for role in ("viewer", "labeller", "manager")}
    nobody, outsider = lab.client_with(), lab.client_as("outsider")
    for method, tab in [*(("GET", tab) for tab in PAGES), *(("POST", tab) for tab in FORMS)]:
        url = f"/projects/p/{tab}"
        assert nobody.request(method, url).url.path == "/sign-in"
        assert outsider.request(method, url).status_code == 404
        least = (
            "manager"
            if method == "POST"
            else "labeller"
            if tab in ("queue", "reviews")
            else "viewer"
        )
        allowed = [r for r, c in clients.items() if c.request(method, url).status_code != 403]
        assert allowed == list(clients)[list(clients).index(least) :], url


def test_a_simulated_plate_says_so_on_every_page(lab):
    assert "simulated" not in page(lab, "counts")
    with lab.site.database.write() as session:
        session.get_one(Project, lab.project.id).simulated = True
    assert all("This plate is simulated" in page(lab, tab) for tab in PAGES)


@pytest.mark.parametrize(("name", "cause"), [("p", "already"), ("a/b", "slash"), (" ", "needs a")])
def test_a_project_name_that_cannot_be_used_is_shown_again_with_the_cause(empty_lab, name, cause):
    html = empty_lab.client.post("/projects", data={"name": name}).text
    assert cause in html
    assert f'value="{name}"' in html


def test_a_refused_edit_of_the_stages_saves_nothing_and_keeps_what_was_typed(lab):
    before = lab.get("/stages")["stages"]
    form = {
        "name": ["early", "mature", "mature", "not a cell"],
        "colour": [stage["colour"] for stage in before],
        "key": [stage["key"] for stage in before],
        "parent": ["0"] * 4,
    }
    ids = {"id": [stage["id"] for stage in before]}
    html = lab.client.post("/projects/p/stages/save", params=ids, data=form).text
    assert "already a stage named “mature”" in html
    assert 'value="early"' in html
    assert lab.get("/stages")["stages"] == before


def test_a_failed_job_shows_its_reason_and_can_be_tried_again(lab):
    with lab.site.database.write() as session:
        job = jobs.enqueue(session, lab.project, "train")
        ledger.end(job, state="failed", error="The disk is full.")
    assert "The disk is full." in page(lab, "jobs")
    assert "its update failed" in page(lab, "counts")
    for _ in range(2):  # a double click
        assert lab.client.post(f"/projects/p/jobs/{job.id}/retry").url.path == "/projects/p/jobs"
    assert table(page(lab, "jobs"), "jobs")[0][:3] == ["Learn from the labels", "waiting", ""]


def test_counts_show_sub_stages_once_and_leave_out_what_is_not_a_cell(lab):
    stages = [{"name": "rest"}, {"name": "mitosis"}, {"name": "anaphase", "parent": "mitosis"}]
    lab.call("PUT", "/stages", json={"stages": stages})
    cells = lab.cells()
    given = iter(["rest"] * 5 + ["mitosis"] + ["anaphase"] * 2 + ["not a cell"] * 3)
    lab.label(cells[:11], lambda _: next(given))
    assert [row[:2] + row[3:5] for row in table(page(lab, "counts"), "whole-project")] == [
        ["rest", "62.5%", "5", "5"],
        ["mitosis in all", "37.5%", "3", "3 labelled or sure at this level"],
        ["no sub-stage given", "", "1", "1"],
        ["anaphase", "25.0%", "2", "2"],
        ["No stage yet", "", str(len(cells) - 11), ""],
        ["All cells", "", str(len(cells) - 3), "8"],
        ["not a cell left out", "", "3", "3"],
    ]


@pytest.mark.parametrize("by", ["image", "well"])
def test_the_counts_of_each_group_are_those_of_the_api(trained_lab, by):
    rows = [row for row in trained_lab.counts(by) if row["stage"] != "not a cell"]
    shown = table(page(trained_lab, f"counts?by={by}&page=99"), "groups")
    assert [(group[0], text) for group in shown for text in group[3:6]] == [
        (
            row["group"],
            "{} {} {} to {}".format(
                percent(row["fraction"]), row["count"], percent(row["low"]), percent(row["high"])
            ),
        )
        for row in rows
    ]
    assert all(int(group[2]) == sum(map(int, group[6:10])) for group in shown)
