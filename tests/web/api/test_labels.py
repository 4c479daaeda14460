import pytest
from sqlalchemy import select

from celltally.db.tables import Job, Label
from tests.lab import API, rows


def log(lab):
    with lab.site.database.read() as session:
        return session.scalars(select(Label).order_by(Label.id)).all()


def test_a_batch_sent_twice_is_saved_once(lab):
    batch = lab.take(20)
    assert (lab.label(batch), lab.label(batch)) == (20, 0)
    assert len(log(lab)) == lab.get()["labels"] == 20


def test_a_copy_that_arrives_after_a_later_change_undoes_nothing(lab):
    def send(stage, seen):
        return lab.post("/labels", labels=[{"cell": 1, "stage": stage}], seen=seen)

    first = send("mature", 0)
    cleared = lab.post("/labels/clear", cells=[1], seen=first["latest"])
    send("immature", cleared["latest"])
    late = send("mature", 0)
    assert late["stale"]
    assert lab.post("/labels/clear", cells=[1], seen=first["latest"])["stale"]
    assert lab.post("/notes", cell=1, text="folded", seen=0)["stale"]
    assert (lab.cells()[0]["stage"], len(log(lab))) == ("immature", 3)
    assert send("mature", late["latest"])["changed"] == 1


def test_batches_share_one_waiting_retrain(lab):
    lab.label(lab.take(10))
    lab.label(lab.take(10))
    assert lab.get()["jobs"] == 1
    lab.work()
    assert lab.get()["model"] | {"learner": ""} == {"version": 1, "labels": 20, "learner": ""}


def test_the_retrain_waits_for_the_end_of_a_batch(lab):
    def wait():
        with lab.site.database.read() as session:
            job = session.scalars(select(Job).filter_by(state="waiting")).one()
            return job.not_before - job.created_at

    lab.label(lab.take(2), more=True)
    assert wait() > 15
    lab.label([])
    assert wait() < 15


@pytest.mark.parametrize(
    ("bad", "status", "named"),
    [({"cell": 10**9, "stage": "mature"}, 404, "1000000000"), ({"stage": "ripe"}, 422, "ripe")],
)
def test_one_bad_label_saves_none(lab, bad, status, named):
    good = [{"cell": cell["id"], "stage": "mature"} for cell in lab.take(2)]
    response = lab.client.post(f"{API}/labels", json={"labels": [good[0], good[1] | bad]})
    assert (response.status_code, named in response.json()["detail"]) == (status, True)
    assert log(lab) == []


def test_a_cell_of_another_project_cannot_be_labelled(lab):
    lab.client.post("/api/v1/projects", json={"name": "other"})
    label = {"cell": lab.take(1)[0]["id"], "stage": "not a cell"}
    response = lab.client.post("/api/v1/projects/other/labels", json={"labels": [label]})
    assert response.status_code == 404


def test_changes_and_undo_stay_in_the_log(trained_lab):
    lab, before = trained_lab, len(log(trained_lab))
    cell = next(cell for cell in lab.take(10) if cell["suggestion"])
    lab.label([cell], "mature")
    lab.label([cell], "IMMATURE")
    assert next(c for c in lab.cells() if int(c["cell"]) == cell["id"])["stage"] == "immature"
    lab.post("/labels/clear", cells=[cell["id"]])
    entries = log(lab)[before:]
    assert [entry.action for entry in entries] == ["label", "label", "clear"]
    assert (entries[0].reason, entries[0].confidence) == (cell["reason"], cell["confidence"])
    assert lab.get()["labels"] == 30


def test_two_people_keep_their_votes_and_the_later_stands(lab):
    (cell,) = lab.take(1)
    lab.label([cell], "mature")
    other = lab.client_as("other", "labeller")
    other.post(f"{API}/labels", json={"labels": [{"cell": cell["id"], "stage": "beginning"}]})
    assert [row["label"] for row in rows(lab.call("GET", "/labels.csv").text)] == ["beginning"]
    other.post(f"{API}/labels/clear", json={"cells": [cell["id"]]})
    assert [row["label"] for row in rows(lab.call("GET", "/labels.csv").text)] == ["mature"]


def test_taking_the_labels_back_takes_the_model_away(trained_lab):
    trained_lab.post("/labels/clear", cells=[int(cell["cell"]) for cell in trained_lab.cells()])
    trained_lab.work()
    assert trained_lab.get()["model"] is None
    assert {cell["source"] for cell in trained_lab.cells()} == {"none"}


def test_giving_a_label_again_overrules_a_colleague(lab):
    lab.set_stages("a", "b")
    cell, colleague = int(lab.cells()[0]["cell"]), lab.client_as("colleague", "labeller")

    def give(client, stage):
        body = {"labels": [{"cell": cell, "stage": stage}]}
        return client.post(f"{API}/labels", json=body).json()["changed"], lab.cells()[0]["stage"]

    assert (give(lab.client, "a"), give(colleague, "b")) == ((1, "a"), (1, "b"))
    assert (give(lab.client, "a"), give(lab.client, "a")) == ((1, "a"), (0, "a"))


def test_a_stage_name_that_is_not_text_is_refused(lab):
    body = rb'{"labels": [{"cell": 1, "stage": "\ud800"}]}'
    headers = {"Content-Type": "application/json"}
    assert lab.client.post(f"{API}/labels", content=body, headers=headers).status_code == 422
