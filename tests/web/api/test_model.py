import numpy as np
import pytest
from sqlalchemy import select

from celltally.db.tables import Audit
from celltally.services import models
from celltally.worker import learning, sweeping
from tests.lab import API, fields, true_stage, write_mask


def unlabelled(lab):
    return [cell for cell in lab.cells() if cell["source"] != "human"]


def audits_in(cells):
    return [cell for cell in cells if cell["reason"] == "audit"]


def test_with_no_model_there_is_no_report(lab):
    assert lab.client.get(f"{API}/model").status_code == 404


def test_accuracy_never_comes_from_cells_that_the_model_saw(lab):
    lab.label(
        lab.cells()[:120], lambda cell: ["beginning", "mature"][int(cell["cell"]) * 7 % 11 % 2]
    )
    lab.work()
    report = lab.get("/model")
    assert (
        report["held_out"]["of"]
        == sum(sum(stage["predicted_as"]) for stage in report["stages"])
        == 120
    )
    assert report["held_out"]["low"] < 0.6
    assert report["unpredictable"] == ["immature"]
    assert report["pretrained"]["state"] == "off"
    assert "auto" not in {cell["source"] for cell in lab.cells()}


def test_a_stage_with_two_labels_has_no_percentage_and_is_named(lab):
    cells = lab.cells()
    lab.label(
        [c for c in cells if true_stage(c) != "mature"]
        + [c for c in cells if true_stage(c) == "mature"][:2]
    )
    lab.work()
    report = lab.get("/model")
    assert (report["stages"][2]["recall"]["share"], report["weakest"]) == (None, "mature")
    assert "“mature”" in " ".join(report["advice"])
    assert len(report["curve"]) == 4


def test_each_square_of_the_matrix_opens_its_cells(trained_lab):
    stages = trained_lab.get("/model")["stages"]
    for stage in stages:
        for other, count in zip(stages, stage["predicted_as"], strict=True):
            cells = trained_lab.get("/model/confused", label=stage["id"], predicted=other["id"])[
                "cells"
            ]
            assert [(c["label"], c["predicted"]) for c in cells] == [
                (stage["name"], other["name"])
            ] * count


def test_a_slip_is_doubted_until_it_is_looked_at_again(trained_lab):
    lab = trained_lab
    slip = max(
        (c for c in unlabelled(lab) if c["stage"] == "beginning"), key=lambda c: c["confidence"]
    )
    lab.label(lab.cells())
    lab.label([slip], "mature")
    lab.work()
    assert int(slip["cell"]) in [cell["cell"] for cell in lab.get("/model/doubts")["cells"][:5]]
    lab.label([slip], "mature", where="recheck")
    assert int(slip["cell"]) not in [cell["cell"] for cell in lab.get("/model/doubts")["cells"]]


def test_a_tenth_of_the_queue_is_audits_with_no_suggestion(trained_lab):
    drawn = audits_in([cell for _ in range(8) for cell in trained_lab.take(5)])
    assert [(cell["suggestion"], cell["confidence"]) for cell in drawn] == [(None, None)] * 4
    predicted = {int(c["cell"]): float(c["confidence"]) for c in unlabelled(trained_lab)}
    trained_lab.label(drawn)
    with trained_lab.site.database.read() as session:
        for audit in session.scalars(select(Audit)).all():
            assert audit.confidence == pytest.approx(predicted.pop(audit.cell_id), abs=1e-5)
            assert audit.chance == 1 / (trained_lab.get()["cells"] - 30)
    trained_lab.work()
    assert trained_lab.get("/model")["audited"]["of"] == 4


def test_a_skipped_audit_is_counted_and_replaced(trained_lab):
    batch = trained_lab.take(20)
    skipped = audits_in(batch)
    trained_lab.label(batch, lambda cell: None if cell in skipped else true_stage(cell))
    assert (len(skipped), len(audits_in(trained_lab.take(22)))) == (2, 4)
    assert trained_lab.get("/model")["audits_skipped"] == 2


def test_a_skipped_audit_stays_skipped_when_another_person_sees_a_suggestion(trained_lab):
    skipped = audits_in(trained_lab.take(40))
    trained_lab.label(skipped, None)
    trained_lab.take(1, release=True)
    trained_lab.work()
    trained_lab.client = trained_lab.client_as("other", "manager")
    shown = [cell for _ in range(8) for cell in trained_lab.take(50, any_cell=True)]
    again = [cell for cell in shown if cell["id"] in {audit["id"] for audit in skipped}]
    assert len(again) == len(skipped) == 4
    trained_lab.label(again, lambda cell: cell["suggestion"])
    trained_lab.work()
    report = trained_lab.get("/model")
    assert (report["audits_skipped"], report["audited"]["of"]) == (4, 0)


def test_bad_audits_take_auto_accept_away(lab, monkeypatch):
    def young_or_old(cell):
        return "beginning" if true_stage(cell) == "beginning" else "mature"

    lab.label(lab.cells()[::2], young_or_old)
    lab.work()
    sure = {int(c["cell"]): c["stage"] for c in lab.cells() if c["source"] == "auto"}
    monkeypatch.setattr("celltally.services.audits.SHARE", 0.5)
    drawn = [
        cell
        for _ in range(3)
        for cell in audits_in(lab.take(10, any_cell=True))
        if cell["id"] in sure
    ]
    assert len(drawn) >= 4
    lab.label(drawn[:4], lambda cell: {"beginning": "mature"}.get(sure[cell["id"]], "beginning"))
    lab.work()
    report = lab.get("/model")
    assert (report["auto_accepted"]["right"], report["auto_accepted"]["of"]) == (0, 4)
    assert report["discount"] < 0.9
    lab.label(drawn[:4], lambda cell: sure[cell["id"]], where="recheck")
    assert lab.get("/model")["auto_accepted"]["right"] == 0
    assert "auto" not in {cell["source"] for cell in lab.cells()}


def test_the_same_labels_give_the_same_model_in_any_order(lab):
    cells = lab.cells()[::4]
    lab.label(cells)
    lab.work()
    first = lab.cells()
    lab.post("/labels/clear", cells=[int(cell["cell"]) for cell in cells])
    for part in (cells[20:][::-1], cells[:20]):
        lab.label(part)
        lab.label(lab.cells()[1:9:4], None)
        lab.work()
    assert lab.cells() == first


def test_a_pinned_model_keeps_the_counts_while_training_goes_on(trained_lab, monkeypatch):
    lab, first = trained_lab, {c["cell"]: c for c in trained_lab.cells()}
    lab.label(lab.take(20))
    lab.work()
    monkeypatch.setattr(sweeping, "READER_SECONDS", -1)
    sweeping.sweep(lab.site)
    learning._last_fitted.clear()
    lab.call("PUT", "/models/pinned", json={"version": 1})
    lab.label(lab.take(20))
    lab.work()
    monkeypatch.setattr(models, "KEPT", 1)
    sweeping.sweep(lab.site)
    listed = lab.get("/models")
    assert (listed["published"], listed["pinned"], [m["version"] for m in listed["models"]]) == (
        1,
        1,
        [3, 1],
    )
    assert all(cell == first[cell["cell"]] for cell in unlabelled(lab))
    assert lab.client.put(f"{API}/models/pinned", json={"version": 2}).status_code == 409
    lab.call("PUT", "/models/pinned", json={"version": None})
    lab.work()
    assert lab.get()["model"]["version"] == 3


def test_merging_stages_keeps_every_label(trained_lab):
    lab, (young, middle, *_) = trained_lab, trained_lab.get()["stages"]
    before = {row["stage"]: row["human"] for row in lab.counts()}
    lab.post(f"/stages/{middle['id']}/merge", into=young["id"])
    assert lab.counts()[0]["human"] == before["beginning"] + before["immature"]
    lab.work()
    assert (lab.get()["labels"], {c["stage"] for c in lab.cells()}) == (30, {"beginning", "mature"})


def test_a_dimmer_plate_is_not_auto_accepted_until_it_has_labels(lab, tmp_path):
    lab.label(lab.cells()[::2])
    pixels = fields()[0].pixels[0].astype(int)
    offset = int(np.median(pixels))  # the camera's, which does not dim
    lab.import_(
        write_mask(tmp_path, ((pixels + offset) // 2).astype(np.uint16), "B02_s1.tif", "dim")
    )

    def accepted(dim):
        return [
            c for c in unlabelled(lab) if c["source"] == "auto" and ("(2)" in c["image"]) == dim
        ]

    assert (len(accepted(dim=False)) > 10, accepted(dim=True)) == (True, [])
    widths = [
        row["high"] - row["low"] for row in lab.counts("image") if row["stage"] == "beginning"
    ]
    assert widths[-1] > 2 * max(widths[:-1])
    dim = [c | {"image": "B02_s1.tif"} for c in lab.cells() if "(2)" in c["image"]]
    lab.label(dim[::2])
    lab.work()
    assert accepted(dim=True)


def test_the_learning_curve_waits_for_the_last_model(trained_lab):
    trained_lab.label(trained_lab.take(2))
    trained_lab.work("train")
    trained_lab.label(trained_lab.take(2))
    trained_lab.work("score")
    assert trained_lab.get("/model")["curve"] == []
    trained_lab.work()
    assert trained_lab.get("/model")["curve"]
