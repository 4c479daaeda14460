import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

from celltally.statistics.agreement import Agreement
from tests.lab import API, rows, true_stage


def give(client, stages, **options):
    labels = [{"cell": cell, "stage": stage} for cell, stage in stages.items()]
    response = client.post(f"{API}/labels", json={"labels": labels, **options})
    assert response.is_success, response.text
    return response.json()


def take(client, size):
    return client.post(f"{API}/queue", json={"size": size}).json()["cells"]


def standing(lab):
    return {int(c["cell"]): c["stage"] for c in lab.cells() if c["source"] == "human"}


def test_two_people_label_twenty_cells_and_disagree_on_four(lab):
    ann, bob = (lab.client_as(name, "labeller") for name in ("ann", "bob"))
    first = {cell: "mature" if cell % 2 else "immature" for cell in range(1, 21)}
    second = first | dict.fromkeys(range(1, 5), "beginning")
    give(ann, first)
    give(bob, second)
    report = lab.get("/agreement")
    kappa = cohen_kappa_score([*first.values()], [*second.values()])
    assert (report["overall"]["same"]["right"], report["overall"]["kappa"]) == (
        16,
        pytest.approx(kappa),
    )
    assert [(s["either"], s["both"]) for s in report["stages"]] == [
        (4, 0),
        (10, 8),
        (10, 8),
        (0, 0),
    ]
    conflicts = lab.get("/conflicts")["conflicts"]
    assert [c["votes"] for c in conflicts] == [
        {"ann": first[n], "bob": "beginning"} for n in range(1, 5)
    ]
    lab.post("/conflicts", labels=[{"cell": n, "stage": first[n]} for n in range(1, 5)])
    assert (lab.get("/conflicts")["total"], standing(lab)) == (0, first)
    assert lab.get("/agreement") == report


def test_a_persons_labels_imported_again_are_no_second_opinion(lab, tmp_path):
    give(lab.client, {1: "mature", 2: "mature"})
    (tmp_path / "labels.csv").write_bytes(lab.call("GET", "/labels.csv").content)
    lab.start_import(labels=tmp_path / "labels.csv")
    lab.work("images")
    assert {row["labeller"] for row in rows(lab.call("GET", "/labels.csv").text)} == {"(imported)"}
    assert lab.get("/agreement")["pairs"] == []


def test_a_manager_who_settles_her_own_conflict_keeps_her_blind_vote(lab):
    give(lab.client, {1: "mature"})
    give(lab.client_as("bob", "labeller"), {1: "immature"})
    lab.post("/conflicts", labels=[{"cell": 1, "stage": "immature"}])
    same = lab.get("/agreement")["overall"]["same"]
    assert (same["right"], same["of"], lab.get("/conflicts")["total"]) == (0, 1, 0)


@pytest.mark.parametrize(("share", "expected"), [(0, 0), (0.25, 25), (1, 100)])
def test_the_share_goes_blind_to_one_other_person(lab, share, expected):
    bob, cat = (lab.client_as(name, "labeller") for name in ("bob", "cat"))
    lab.label(lab.cells()[:100])
    lab.work()
    lab.call("PUT", "/agreement", json={"second_share": share})
    assert "second" not in {cell["reason"] for cell in lab.take(20)}
    seconds = []
    while batch := take(bob, 20) + take(cat, 20):
        seconds += [cell for cell in batch if cell["reason"] == "second"]
        if len(batch) == 40:
            assert len({cell["id"] for cell in batch}) == 40
    assert len({cell["id"] for cell in seconds}) == len(seconds) == pytest.approx(expected, abs=3)
    assert all(cell["suggestion"] is cell["confidence"] is None for cell in seconds)
    for cell in seconds[:1]:
        assert bob.get(f"{API}/cells/{cell['id']}/history").json()["entries"] == []
    give(bob, {cell["id"]: true_stage(cell) for cell in seconds})
    again = cat.post(f"{API}/queue", json={"size": 200, "release": True}).json()["cells"]
    assert "second" not in {cell["reason"] for cell in again}


def test_withdrawn_labels_leave_everything_and_come_back_whole(trained_lab):
    lab, bob = trained_lab, trained_lab.client_as("bob", "labeller")
    before = lab.cells(), lab.counts()
    give(
        bob,
        {cell["id"]: "not a cell" for cell in take(bob, 20)} | {min(standing(lab)): "not a cell"},
    )
    lab.work()
    spoilt = lab.cells(), lab.counts(), lab.get("/model")["audited"]
    person = next(p for p in lab.get("/labellers")["labellers"] if p["name"] == "bob")
    assert lab.post(f"/labellers/{person['id']}/withdraw")["changed"] == person["labels"] == 21
    assert "not a cell" not in {cell["stage"] for cell in lab.cells()}
    lab.work()
    assert (lab.cells(), lab.counts()) == before
    lab.post(f"/labellers/{person['id']}/restore")
    lab.work()
    assert (lab.cells(), lab.counts(), lab.get("/model")["audited"]) == spoilt


def test_the_history_says_who_why_and_what_was_suggested(trained_lab):
    lab = trained_lab
    cell = next(cell for cell in lab.take(10) if cell["suggestion"])
    assert give(lab.client, {cell["id"]: "mature"})["before"] == []
    lab.post("/labels/clear", cells=[cell["id"]])
    give(lab.client, {cell["id"]: "immature"})
    for _ in range(2):
        lab.call("POST", "/notes", json={"cell": cell["id"], "text": "=two nuclei"})
    undone = give(lab.client, {cell["id"]: "beginning"}, where="gallery")["before"]
    assert undone == [{"cell": cell["id"], "stage": "immature"}]
    history = lab.get(f"/cells/{cell['id']}/history")
    assert [
        (e["action"], e["stage"], e["reason"], e["suggestion"]) for e in history["entries"]
    ] == [
        ("label", "mature", cell["reason"], cell["suggestion"]),
        ("clear", None, "undo", None),
        ("label", "immature", cell["reason"], cell["suggestion"]),
        ("note", None, "note", None),
        ("label", "beginning", "gallery", cell["suggestion"]),
    ]
    assert history["notes"] == {"admin": "=two nuclei"}
    assert rows(lab.call("GET", "/history.csv").text)[-2]["note"] == "'=two nuclei"


def test_merges_and_removals_are_undone_in_turn(trained_lab):
    lab = trained_lab
    lab.label(lab.take(30))
    lab.work()
    before = lab.get("/stages"), lab.cells(), lab.counts(), lab.get("/model")["auto_accepted"]
    beginning, immature, *_ = (stage["id"] for stage in lab.get()["stages"])
    lab.post(f"/stages/{beginning}/merge", into=immature)
    lab.call("DELETE", f"/stages/{immature}")
    lab.work()
    assert set(standing(lab).values()) == {"mature"}
    newest, older = (change["id"] for change in lab.get("/stage-changes")["changes"])
    assert lab.client.post(f"{API}/stage-changes/{older}/undo").status_code == 409
    for change in (newest, older):
        lab.post(f"/stage-changes/{change}/undo")
    lab.work()
    assert (
        lab.get("/stages"),
        lab.cells(),
        lab.counts(),
        lab.get("/model")["auto_accepted"],
    ) == before


def test_undoing_a_merge_keeps_later_labels(lab):
    give(lab.client, {1: "beginning", 2: "beginning", 3: "immature"})
    beginning, immature, *_ = (stage["id"] for stage in lab.get()["stages"])
    lab.post(f"/stages/{beginning}/merge", into=immature)
    give(lab.client, {2: "mature"})
    lab.post(f"/stage-changes/{lab.get('/stage-changes')['changes'][0]['id']}/undo")
    assert standing(lab) == {1: "beginning", 2: "mature", 3: "immature"}


def test_kappa_is_unknown_where_chance_explains_everything():
    assert Agreement.of(np.ones(9), np.ones(9)).kappa is None
    assert Agreement.of(np.arange(2), np.arange(2)).kappa is None


def test_an_undo_does_not_overrule_a_colleague(lab):
    give(lab.client, {1: "beginning"})
    give(lab.client_as("bob", "labeller"), {1: "immature"})
    before = give(lab.client, {1: "mature"}, where="gallery")["before"]
    assert [lab.post("/labels", labels=before, where="undo")["changed"] for _ in "12"] == [1, 0]
    assert lab.get("/conflicts")["conflicts"][0]["votes"] == {
        "admin": "beginning",
        "bob": "immature",
    }
    assert standing(lab) == {1: "immature"}


@pytest.mark.parametrize("later", [{}, {2: "beginning"}])
def test_a_stage_that_comes_back_keeps_withdrawn_labels_withdrawn_and_no_others(lab, later):
    bob = lab.client_as("bob", "labeller")
    give(bob, {1: "beginning"})
    person = f"/labellers/{lab.get('/labellers')['labellers'][0]['id']}"
    lab.post(f"{person}/withdraw")
    give(bob, later)
    lab.call("DELETE", f"/stages/{lab.get()['stages'][0]['id']}")
    lab.post(f"/stage-changes/{lab.get('/stage-changes')['changes'][0]['id']}/undo")
    assert standing(lab) == later
    lab.post(f"{person}/restore")
    assert standing(lab) == {1: "beginning"} | later
