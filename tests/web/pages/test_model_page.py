import re
from dataclasses import replace

import numpy as np
import pytest

from celltally.services import assessment
from celltally.statistics.proportions import Proportion
from tests.lab import true_stage

PAGE = "/projects/p/model"


def text(lab, start, end="</section>"):
    """The words from the element with this id on."""
    html = re.search(rf'id="{start}".*?>(.*?){end}', lab.client.get(PAGE).text, re.S)[1]
    return " ".join(re.sub("<[^>]+>", " ", html).split())


@pytest.fixture
def report(monkeypatch):
    """What is put in here overrides the real assessment."""
    changes, assess = {}, assessment.assess
    monkeypatch.setattr(assessment, "assess", lambda *args: replace(assess(*args), **changes))
    return changes


def test_audits_lead_once_there_are_twenty(trained_lab, report):
    report.update(audited=Proportion.among(np.arange(19) < 15), audits_skipped=3)
    assert text(trained_lab, "accuracy").startswith("Accuracy on your labels")
    report.update(audited=Proportion.among(np.arange(20) < 15))
    leading = text(trained_lab, "accuracy")
    assert leading.startswith("Accuracy in audits 75% likely 53% to 89% 15 of 20 right")
    assert "left out: 3 audits" in leading


def test_labels_in_one_image_of_four_give_no_accuracy(lab):
    lab.label(lab.cells()[:20])
    lab.work("train", "score")
    found = lab.get("/model")
    assert {found["held_out"]["share"], *(s["recall"]["share"] for s in found["stages"])} == {None}
    assert re.search("Too few .* at least three images", text(lab, "held-out"))


def test_lowered_confidence_is_stated(trained_lab, report):
    assert "lowered" not in trained_lab.client.get(PAGE).text
    report.update(discount=0.75, auto_accepted=Proportion.among(np.arange(40) < 30))
    assert "cut to 75%" in text(trained_lab, "discount", "</p>")
    assert "worse than promised" in text(trained_lab, "auto-accepted")


@pytest.mark.parametrize("state", ["off", "unavailable", "unused"])
def test_without_the_pretrained_view_the_page_says_so(trained_lab, report, state):
    report.update(pretrained=assessment.Pretrained(state, 0, "No weights."))
    said = text(trained_lab, "pretrained")
    assert "runs on the other views" in said
    assert ("No weights." in said) == (state == "unavailable")


def test_one_label_of_a_stage_gives_no_percentage(lab):
    cells = {true_stage(cell): cell for cell in lab.cells()}
    lab.label([cells["beginning"], cells["mature"]])
    lab.work()
    recall = text(lab, "recall")
    assert (recall.count("too few"), recall.count("%")) == (3, 0)
    assert "immature No example" in recall
    assert text(lab, "held-out").startswith("Accuracy on your labels Too few")


def test_only_the_papers_confidence_is_called_an_opinion(trained_lab):
    for learner in ("default", "paper"):
        trained_lab.client.post("/projects/p/settings", data={"learner": learner})
        trained_lab.work()
        for url in (PAGE, "/projects/p/counts"):
            assert ("own opinion" in trained_lab.client.get(url).text) == (learner == "paper")


def test_thresholds_are_typed_as_percentages(empty_lab):
    def save(review):
        form = {"accept_percent": "97.1", "review_percent": review}
        return empty_lab.client.post(f"{PAGE}/thresholds", data=form)

    assert 'value="57"' in save("57").text
    assert [save(review).status_code for review in ("98", "nan", "inf")] == [422] * 3
    assert 'value="98"' in save("98").text
    saved = empty_lab.get("/settings")
    assert (saved["accept"], saved["review"]) == (0.971, 0.57)


def test_a_viewer_sees_the_cells_and_gets_no_controls(trained_lab):
    viewer = trained_lab.client_as("viewer", "viewer")
    html = viewer.get(PAGE).text
    assert "Pin model" not in html
    square = viewer.get(re.search(r'href="([^"]+/confused/[^"]+)"', html)[1]).text
    assert re.search(r'id="labeller"[^>]* hidden>', square)
