from collections import Counter

import numpy as np
import pytest

from celltally.db.tables import Project
from celltally.services import accounts, audits, merging, stages
from celltally.services.census import census
from celltally.statistics.evidence import AUDITED
from tests.lab import open_lab
from tests.trials.generated import STAGES, generate

PARENTS = dict(
    zip(STAGES, [None, "normal", "normal", "abnormal", "high", "high", "high"], strict=True)
)
TOP = {stage: {"high": "abnormal", None: stage}.get(p, p) for stage, p in PARENTS.items()}


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    """600 cells. 120 have fine labels, and 80 more only the top level."""
    with open_lab(data := tmp_path_factory.mktemp("levels") / "data") as lab:
        stages = [STAGES[index] for index in generate(lab, 4, 150)]
        listed = [{"name": s, "parent": p} for s, p in {**PARENTS, "high": "abnormal"}.items()]
        lab.call("PUT", "/stages", json={"stages": listed})
        lab.call("PUT", "/model/positive", json={"stage": "abnormal"})
        said = {n + 1: stages[n] if n < 360 else TOP[stages[n]] for n in range(0, 600, 3)}
        lab.label([{"id": cell} for cell in said], lambda cell: said[cell["id"]])
        lab.work()
    return data, stages


@pytest.fixture
def graded(prepared, tmp_path):
    with open_lab(tmp_path / "data", prepared[0]) as lab:
        yield lab


@pytest.fixture
def truth(prepared):
    return prepared[1]


def test_levels_agree_between_the_cells_and_the_counts(graded, truth):
    cells, rows = graded.cells(), {row["stage"]: row for row in graded.counts()}
    assert graded.get()["model"]["labels"] == 200
    assert {s: r["count"] for s, r in rows.items() if r["count"]} == Counter(
        c["stage"] for c in cells
    )
    for top in ("normal", "abnormal"):
        own = [cell for cell in cells if cell["top_stage"] == top]
        assert rows[top]["with_substages"] == len(own)
        assert rows[top]["sure"] == sum(cell["sure_stage"] != "" for cell in own)
    for stage in STAGES:
        assert rows[stage]["sure"] == rows[stage]["human"] + rows[stage]["auto"]
        assert rows[stage]["low"] < truth.count(stage) / 600 < rows[stage]["high"]
    assert sum(rows[stage]["fraction"] for stage in STAGES) == pytest.approx(1)
    only_above = [
        cell["top_stage"] == TOP[stage]
        for cell, stage in zip(cells, truth, strict=True)
        if cell["source"] == "uncertain" and cell["sure_stage"]
    ]
    assert len(only_above) > 10
    assert np.mean(only_above) > 0.9
    told = 200 - rows["normal"]["human"] - rows["abnormal"]["human"]
    assert [level["of"] for level in graded.get("/model")["levels"]] == [200, told]


def test_a_lower_working_point_calls_more_cells(graded):
    found = []
    for point in (0.8, 0.05):
        graded.call("PUT", "/model/positive", json={"stage": "Abnormal", "working_point": point})
        assert graded.get()["jobs"] == 0
        cells, chosen = graded.cells(), graded.get("/model/positive")["chosen"]
        for cell in cells:
            by_label = cell["top_stage"] == "abnormal"
            expected = (
                by_label if cell["source"] == "human" else float(cell["positive_score"]) >= point
            )
            assert cell["called_positive"] == str(int(expected))
        called = sum(cell["called_positive"] == "1" for cell in cells)
        assert graded.counts()[0]["called_positive"] == called
        listed = graded.get("/cells", called_positive=True, limit=1000)
        assert listed["total"] == len(listed["cells"]) == called
        assert chosen["sensitivity"]["of"] + chosen["specificity"]["of"] == 200
        found.append((called, chosen["sensitivity"]["share"], -chosen["specificity"]["share"]))
    assert all(np.less(*found))


def test_scores_for_another_tree_or_positive_stage_are_not_used(graded):
    graded.call("PUT", "/models/pinned", json={"version": 1})
    graded.call("PUT", "/model/positive", json={"stage": "high"})
    assert graded.counts()[0]["called_positive"] is None
    moved = [
        {"name": s, "parent": p} for s, p in {**PARENTS, "high": "normal", "abnormal": None}.items()
    ]
    graded.call("PUT", "/stages", json={"stages": moved})
    assert all(cell["top_confidence"] == cell["confidence"] for cell in graded.cells())


@pytest.mark.parametrize(
    "body", [{"stage": "not a cell"}, {"stage": "other"}, {"stage": "mature", "working_point": 0}]
)
def test_a_bad_screening_is_refused(lab, body):
    assert lab.client.put("/api/v1/projects/p/model/positive", json=body).status_code == 422


def test_the_learners_are_compared_on_the_same_labels(graded):
    assert graded.get("/model/learners")["due"]
    graded.call("POST", "/model/learners")
    graded.work()
    compared = graded.get("/model/learners")
    trials = {trial["learner"]: trial["accuracy"] for trial in compared["trials"]}
    assert list(trials) == ["default", "hierarchical", "paper"]
    assert trials["default"] == graded.get("/model")["held_out"]
    assert trials["paper"]["of"] == trials["hierarchical"]["of"] == trials["default"]["of"]
    assert (compared["recommended"], compared["due"]) == ("default", False)


def test_the_groups_within_a_stage_become_sub_stages(empty_lab):
    lab, kinds = empty_lab, generate(empty_lab, 4, 150)
    lab.set_stages("both", "rest")
    chosen = [{"id": int(n) + 1} for n in np.flatnonzero(kinds < 4)]
    lab.label(chosen, lambda cell: "both" if kinds[cell["id"] - 1] < 2 else "rest")
    path = f"/stages/{lab.get()['stages'][0]['id']}/groups"
    groups = [group["cells"] for group in lab.get(path, count=2)["groups"]]
    purity = sorted(kinds[np.array(cells) - 1].mean() for cells in groups)
    assert purity == pytest.approx([0, 1], abs=0.15)
    taken = lab.client.post(f"/api/v1/projects/p{path}", json={"stages": {"Rest": groups[0]}})
    assert taken.status_code == 409
    made = lab.post(path, stages=dict(zip("ab", groups, strict=True)))["stages"]
    assert [stage["name"] for stage in made if stage["parent"] == "both"] == ["a", "b"]
    lab.work()
    assert {c["stage"] for c in lab.cells() if c["source"] != "human"} == {"a", "b", "rest"}


def test_the_hierarchical_learner_runs_the_whole_loop(graded, truth):
    graded.call("PATCH", "/settings", json={"learner": "hierarchical"})
    graded.work()
    assert graded.get()["model"]["learner"] == "hierarchical"
    cells = zip(graded.cells(), truth, strict=True)
    accepted = [cell["stage"] == stage for cell, stage in cells if cell["source"] == "auto"]
    assert len(accepted) > 10
    assert np.mean(accepted) > 0.9
    assert len(graded.take(25)) == 25


def test_a_merged_stage_hands_over_its_sub_stages(empty_lab):
    lab, listed = empty_lab, [{"name": "grade", "parent": "atypical"}, {"name": "abnormal"}]
    lab.call("PUT", "/stages", json={"stages": listed})
    with lab.site.database.write() as session:
        old, new = (stages.named(session, lab.project, n).id for n in ("atypical", "abnormal"))
        admin = accounts.administrator(session, "admin")
        merging.merge_stage(session, lab.project, admin, old, new)
    assert {s["name"]: s["parent"] for s in lab.get()["stages"]}["grade"] == "abnormal"


def test_audits_of_sub_stages_speak_for_the_parent_that_a_pinned_model_predicts(empty_lab):
    lab, kinds = empty_lab, generate(empty_lab, 4, 150)
    lab.set_stages("both", "rest")
    lab.label(
        [{"id": n} for n in range(1, 600, 10)],
        lambda cell: "both" if kinds[cell["id"] - 1] % 2 else "rest",
    )
    lab.work()
    lab.call("PUT", "/models/pinned", json={"version": 1})
    listed = [{"name": "a", "parent": "both"}, {"name": "rest"}]
    lab.call("PUT", "/stages", json={"stages": listed})
    with lab.site.database.write() as session:
        audits.ask(session, lab.project, 60)
    asked = lab.take(50)
    lab.label(asked, lambda cell: "a" if kinds[cell["id"] - 1] % 2 else "rest")
    with lab.site.database.read() as session:
        project = session.get(Project, lab.project.id)
        found = census(session, lab.site.folder, project).basis.labels[AUDITED]
    assert found.sum() == len(asked) == 50
    assert found[:, 0].sum() == sum(kinds[cell["id"] - 1] % 2 for cell in asked) > 0


def test_a_coarse_audit_counts_against_a_sure_cell_that_it_contradicts(graded):
    lab, cells = graded, {int(cell["cell"]): cell for cell in graded.cells()}
    with lab.site.database.write() as session:
        audits.ask(session, lab.project, 50)
    asked = lab.take(50)
    lab.label(asked, "abnormal")
    sure = [cells[cell["id"]] for cell in asked if cells[cell["id"]]["source"] == "auto"]
    wrong = sum(cell["top_stage"] != "abnormal" for cell in sure)
    assert lab.get("/model")["auto_accepted"]["of"] == wrong > 0


def test_nothing_is_called_for_a_stage_that_the_model_never_saw(graded):
    assert "held-out sensitivity was" in graded.call("GET", "/report.html").text
    listed = [*graded.get()["stages"], {"name": "new"}]
    graded.call("PUT", "/stages", json={"stages": listed})
    graded.call("PUT", "/model/positive", json={"stage": "new"})
    graded.work()
    assert graded.counts()[0]["called_positive"] is None
    assert "called_positive" not in graded.cells()[0]
