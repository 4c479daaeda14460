import numpy as np
from sqlalchemy import update

from celltally.db.tables import Image, Sample
from tests.lab import true_stage


def change(lab, table, id_, **values):
    with lab.site.database.write() as session:
        session.execute(update(table).filter_by(id=id_).values(**values))


def first_row(lab, by, group=None):
    return next(row for row in lab.counts(by) if group in (None, row["group"]))


def test_the_intervals_hold_the_true_shares(trained_lab):
    cells = trained_lab.cells()
    for by in ("project", "well", "image"):
        for row in trained_lab.counts(by)[:3]:
            own = [c for c in cells if by == "project" or c[by] == row["group"]]
            assert (
                row["low"] <= np.mean([true_stage(c) == row["stage"] for c in own]) <= row["high"]
            )
            assert row["high"] - row["low"] < 0.6


def test_a_treatment_is_the_mean_of_its_replicates_or_else_its_cells(lab):
    cells = lab.cells()
    wells = sorted({cell["well"] for cell in cells})
    lab.label(cells, lambda cell: "beginning" if cell["well"] == wells[0] else "mature")
    for id_ in (1, 2):
        change(lab, Sample, id_, treatment="drug", replicate="1")
    alone, pooled = first_row(lab, "treatment"), first_row(lab, "project")["fraction"]
    assert (alone["replicates"], alone["fraction"], alone["high"]) == (1, pooled, pooled)
    change(lab, Sample, 2, replicate="2")
    both = first_row(lab, "treatment")
    assert (both["replicates"], both["fraction"], both["low"], both["high"]) == (2, 0.5, 0, 1)
    assert both["count"] == alone["count"]


def test_what_is_excluded_is_listed_and_left_out_above(trained_lab):
    lab, sizes = trained_lab, [row["total"] for row in trained_lab.counts("image")[::4]]
    change(lab, Image, 1, excluded="blurred")
    change(lab, Sample, 2, excluded="dried out")
    listed = {
        by: [(r["total"], r["excluded"]) for r in lab.counts(by)[::4]]
        for by in ("image", "well", "treatment", "project")
    }
    assert listed["image"] == list(
        zip(sizes, ["blurred", None, "dried out", "dried out"], strict=True)
    )
    assert listed["well"] == [(sizes[1], None), (sizes[2] + sizes[3], "dried out")]
    assert listed["project"] == listed["treatment"] == [(sizes[1], None)]


def test_the_audits_that_a_precision_takes_can_be_queued(trained_lab):
    lab, now = trained_lab, trained_lab.get("/precision")["now"]
    assert lab.get("/precision", half_width=now + 0.001)["more_audits"] == 0
    needed = lab.get("/precision", half_width=now / 2)["more_audits"]
    assert 10 <= needed <= 75
    lab.call("POST", "/audits", json={"count": needed})
    lab.work()
    batch = lab.take(needed - 5) + lab.take(10)
    assert [cell["reason"] == "audit" for cell in batch] == [True] * needed + [False] * 5
    lab.label(batch)
    lab.work()
    after = lab.get("/precision")
    assert after["audits"] == needed
    assert after["now"] < 1.2 * now / 2  # it may do better, as the model learns from them too
    assert 1 <= sum(cell["reason"] == "audit" for cell in lab.take(20, any_cell=True)) <= 3


def test_the_queue_passes_over_what_is_excluded(trained_lab):
    change(trained_lab, Image, 1, excluded="blurred")
    change(trained_lab, Sample, 2, excluded="dried out")
    left = [c for c in trained_lab.cells() if not c["excluded"] and c["source"] != "human"]
    offered = trained_lab.take(1000, any_cell=True)
    assert sorted(cell["id"] for cell in offered) == sorted(int(cell["cell"]) for cell in left)
