from concurrent.futures import ThreadPoolExecutor

from sqlalchemy import update

from celltally.db.tables import Lease
from celltally.services import projects, queue, reserves
from tests.lab import API, true_stage


def ids(cells):
    return {int(cell.get("id") or cell["cell"]) for cell in cells}


def test_a_new_project_offers_varied_cells(lab):
    cells = lab.take(25)
    assert {(c["reason"], c["suggestion"], c["confidence"]) for c in cells} == {
        ("start", None, None)
    }
    assert len({true_stage(cell) for cell in cells}) == 3
    assert len({cell["image"] for cell in cells}) == 4


def test_every_cell_is_offered_once_though_the_list_is_shorter(lab, monkeypatch):
    monkeypatch.setattr(queue, "LENGTH", 30)
    lab.post("/train")
    lab.work()
    batches = list(iter(lambda: lab.take(20), []))
    offered = [cell["id"] for batch in batches for cell in batch]
    assert sorted(offered) == sorted(ids(lab.cells()))
    assert {len(batch) for batch in batches[:-1]} == {20}


def test_people_at_once_never_share_a_cell(lab):
    clients = [lab.client_as(f"user{n}", "labeller") for n in range(6)]
    with ThreadPoolExecutor(6) as threads:
        answers = threads.map(lambda c: c.post(f"{API}/queue", json={"size": 20}), clients)
    assert len({cell["id"] for answer in answers for cell in answer.json()["cells"]}) == 120


def test_cells_come_back_when_released_or_when_the_lease_lapses(lab):
    first = ids(lab.take(10))
    assert ids(lab.take(10, release=True)) == first
    with lab.site.database.write() as session:
        session.execute(update(Lease).values(expires_at=0))
    assert ids(lab.take(10)) == first


def test_cant_tell_hides_a_cell_from_that_person_only(lab):
    passed = lab.take(5)
    lab.label(passed, stage=None)
    lab.work()
    assert not ids(passed) & ids(lab.take(1000))
    other = lab.client_as("other", "labeller").post(f"{API}/queue", json={"size": 1000})
    assert ids(other.json()["cells"]) == ids(passed)
    assert lab.get()["labels"] == 0


def test_with_a_model_all_doubtful_cells_are_offered(trained_lab):
    doubtful = {int(c["cell"]): c for c in trained_lab.cells() if c["source"] == "uncertain"}
    offered = [cell for cell in trained_lab.take(1000) if cell["reason"] != "audit"]
    assert offered
    assert ids(offered) <= set(doubtful)
    for cell in offered:
        assert cell["suggestion"] == doubtful[cell["id"]]["stage"]
        assert cell["confidence"] < 0.8
    assert trained_lab.take(10) == []


def test_sure_cells_are_offered_only_on_request(trained_lab):
    trained_lab.call("PATCH", "/settings", json={"review": 0.01})
    trained_lab.work()
    assert trained_lab.take(10) == []
    reasons = [cell["reason"] for cell in trained_lab.take(10, any_cell=True)]
    assert reasons == ["audit"] + ["check"] * 9
    assert trained_lab.take(10) == []


def test_the_queue_is_served_while_a_retrain_waits(trained_lab):
    trained_lab.label(trained_lab.take(3))
    assert trained_lab.get()["jobs"] == 1
    assert len(trained_lab.take(3)) == 3


def test_doubtful_cells_are_found_when_the_list_has_run_out(trained_lab):
    with trained_lab.site.database.write() as session:
        queue.replace(session, projects.get_project(session, "p"), [])
    doubtful = {int(cell["cell"]) for cell in trained_lab.cells() if cell["source"] == "uncertain"}
    assert {cell["id"] for cell in trained_lab.take(1_000)} == doubtful != set()


def test_doubtful_cells_are_found_in_all_images_though_few_are_searched_at_once(
    trained_lab, monkeypatch
):
    monkeypatch.setattr(reserves, "CELLS_AT_ONCE", 1)
    monkeypatch.setattr(queue, "LENGTH", 10)
    with trained_lab.site.database.write() as session:
        queue.replace(session, projects.get_project(session, "p"), [])
    doubtful = ids(cell for cell in trained_lab.cells() if cell["source"] == "uncertain")
    offered = [cell["id"] for batch in iter(lambda: trained_lab.take(10), []) for cell in batch]
    assert sorted(offered) == sorted(doubtful)
