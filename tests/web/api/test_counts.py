import random
from collections import Counter

import pytest

from celltally.imaging.simulation import STAGES
from celltally.worker import learning
from tests.lab import rows, true_stage, write_fields

SOURCES = ("human", "auto", "provisional", "uncertain")


def assert_counts_agree_with_cells(lab):
    cells = lab.cells()
    for by in ("project", "image", "well"):
        group_of = (lambda cell: "p") if by == "project" else (lambda cell, by=by: cell[by])
        tally = Counter((group_of(cell), cell["stage"], cell["source"]) for cell in cells)
        totals = Counter(group_of(cell) for cell in cells if cell["stage"] != "not a cell")
        counts = lab.counts(by)
        assert len(counts) == len(totals) * 4
        for row in counts:
            split = [tally[row["group"], row["stage"], source] for source in SOURCES]
            assert [row[source] for source in SOURCES] == split
            assert (row["count"], row["total"]) == (sum(split), totals[row["group"]])
            assert row["unclassified"] == tally[row["group"], "", "none"]
            assert row["fraction"] is None or 0 <= row["low"] <= row["fraction"] <= row["high"] <= 1


@pytest.mark.parametrize("seed", range(3))
def test_counts_agree_with_the_cells_after_any_step(lab, seed, monkeypatch):
    monkeypatch.setattr(learning, "CELLS_PER_TASK", 70)
    chance, cells = random.Random(seed), lab.cells()
    steps = [
        lambda: lab.label(chance.sample(cells, 15)),
        lambda: lab.label(chance.sample(cells, 3), chance.choice([None, "not a cell"])),
        lambda: lab.post("/labels/clear", cells=[int(c["cell"]) for c in chance.sample(cells, 40)]),
        lambda: lab.call("PATCH", "/settings", json={"count_border": chance.random() < 0.5}),
        lambda: lab.call("PATCH", "/settings", json={"accept": chance.uniform(0.8, 1)}),
        lambda: lab.work("train"),
        lab.work,
    ]
    for step in [steps[0], lab.work, *chance.sample(steps, len(steps))]:
        step()
        assert_counts_agree_with_cells(lab)


def test_sources_follow_the_thresholds(trained_lab):
    cells = trained_lab.cells()
    assert sum(cell["source"] == "human" for cell in cells) == 30
    for cell in cells:
        if cell["source"] != "human":
            sure = float(cell["confidence"])
            assert cell["source"] == (
                "auto" if sure > 0.9 else "provisional" if sure >= 0.8 else "uncertain"
            )


def test_the_model_gets_most_cells_right(trained_lab):
    cells = trained_lab.cells()
    assert sum(cell["stage"] == true_stage(cell) for cell in cells) > 0.7 * len(cells)


def test_with_no_labels_there_is_no_share(lab):
    row = lab.counts()[0]
    assert (row["count"], row["fraction"], row["low"], row["high"]) == (0, None, 0, 1)
    assert row["total"] == row["unclassified"] == lab.get()["cells"]


def test_with_every_cell_labelled_the_share_is_exact(lab):
    cells = lab.cells()
    lab.label(cells[:50], "mature")
    lab.label(cells[50:80], "not a cell")
    lab.label(cells[80:], "beginning")
    by_stage = {row["stage"]: row for row in lab.counts()}
    for stage, share in (("mature", 50 / (len(cells) - 30)), ("not a cell", 30 / len(cells))):
        assert [by_stage[stage][key] for key in ("low", "fraction", "high")] == [
            pytest.approx(share)
        ] * 3


def test_a_parent_holds_the_share_of_its_substages(trained_lab):
    parents = {"beginning": "young", "immature": "young", "mature": None}
    stages = [{"name": name, "parent": parents[name]} for name in STAGES]
    trained_lab.call("PUT", "/stages", json={"stages": stages})
    by_stage = {row["stage"]: row for row in trained_lab.counts()}
    young, parts = by_stage["young"], (by_stage["beginning"], by_stage["immature"])
    assert (young["count"], young["with_substages"]) == (0, sum(part["count"] for part in parts))
    assert young["fraction"] == pytest.approx(sum(part["fraction"] for part in parts))


def test_substages_with_no_label_leave_their_parent_as_it_was(trained_lab):
    def shares():
        return [row["fraction"] for row in trained_lab.counts() if row["stage"] in STAGES]

    before = shares()
    below = [{"name": "early", "parent": "beginning"}, {"name": "earliest", "parent": "early"}]
    trained_lab.call("PUT", "/stages", json={"stages": [{"name": n} for n in STAGES] + below})
    trained_lab.work()
    assert shares() == pytest.approx(before)
    unlabelled = [cell for cell in trained_lab.cells() if cell["source"] != "human"]
    trained_lab.label(unlabelled[:1], "earliest")
    trained_lab.work()
    rows = {row["stage"]: row for row in trained_lab.counts()}
    assert rows["earliest"]["fraction"] < rows["beginning"]["fraction"] / 3
    assert rows["earliest"]["high"] >= rows["beginning"]["fraction"]


def test_counts_come_from_one_model_until_the_next_has_scored_everything(trained_lab):
    before = trained_lab.cells()
    trained_lab.label([cell for cell in before if cell["source"] != "human"][:40])
    labelled = trained_lab.cells()
    trained_lab.work("train")
    assert (trained_lab.get()["model"]["version"], trained_lab.cells()) == (1, labelled)
    trained_lab.work()
    assert trained_lab.get()["model"]["version"] == 2
    assert trained_lab.cells() != labelled


def test_new_images_are_unclassified_until_they_are_scored(empty_lab, tmp_path):
    lab = empty_lab
    lab.import_(write_fields(tmp_path / "images", 2))
    lab.set_stages(*STAGES)
    lab.label(lab.take(30))
    lab.work()
    lab.start_import(write_fields(tmp_path / "images", 4))
    lab.work("images")
    assert lab.counts()[0]["unclassified"] > 50
    assert_counts_agree_with_cells(lab)
    lab.work()
    assert lab.counts()[0]["unclassified"] == 0


def test_the_csv_has_the_same_numbers(trained_lab):
    table = rows(trained_lab.call("GET", "/counts.csv?by=well").text)
    for line, row in zip(table, trained_lab.counts("well"), strict=True):
        assert {k: line[k] for k in row} == {k: "" if v is None else str(v) for k, v in row.items()}


def test_a_name_like_a_formula_stays_text(lab):
    lab.set_stages("=1+1", 'a,"b"')
    cells = lab.cells()
    lab.label(cells[:1], "=1+1")
    lab.label(cells[1:2], 'a,"b"')
    assert [cell["stage"] for cell in lab.cells()[:2]] == ["'=1+1", 'a,"b"']
    for export in ("counts", "labels", "features"):
        assert ",=1+1" not in lab.call("GET", f"/{export}.csv").text
