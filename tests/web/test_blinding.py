import re

from tests.lab import API


def test_no_page_shows_the_stage_of_a_cell_that_waits_for_a_blind_answer(trained_lab):
    lab, bob = trained_lab, trained_lab.client_as("bob", "labeller")
    lab.call("PUT", "/agreement", json={"second_share": 1})
    offered = bob.post(f"{API}/queue", json={"size": 60, "any_cell": True}).json()["cells"]
    for reason in ("audit", "second"):
        cell = next(cell for cell in offered if cell["reason"] == reason)
        known, hidden = (drawn(client, cell) for client in (lab.client, bob))
        assert known["stage"]
        assert (hidden["stage"], hidden["source"], hidden["confidence"]) == (None, "hidden", None)
        assert known["stage"] in tile(lab.client, cell, stage=known["stage"])
        assert tile(bob, cell, stage=known["stage"]) is None
        assert '"name"></span>' in tile(bob, cell)
        field = f"/projects/p/images/{cell['image_id']}"
        assert [is_some_unstaged(client, field) for client in (lab.client, bob)] == [False, True]


def test_the_log_hides_what_was_predicted_for_an_audit_that_someone_skipped(trained_lab):
    lab, bob = trained_lab, trained_lab.client_as("bob", "labeller")
    lab.call("POST", "/audits", json={"count": 1})
    (cell,) = lab.take(1)
    lab.label([cell], None)
    assert bob.post(f"{API}/queue", json={"size": 1}).json()["cells"] == [cell]
    log = f"{API}/cells/{cell['id']}/history"
    assert lab.client.get(log).json()["entries"][0]["suggestion"]
    assert bob.get(log).json()["entries"] == []


def is_some_unstaged(client, page):
    return client.get(page).text.count("No stage yet") > 1  # the legend has it too


def drawn(client, cell):
    cells = client.get(f"{API}/images/{cell['image_id']}/polygons").json()["cells"]
    return next(each for each in cells if each["id"] == cell["id"])


def tile(client, cell, **wanted):
    pages = (
        client.get("/projects/p/cells", params={"image": cell["image"], "page": page, **wanted})
        for page in (1, 2, 3)
    )
    found = re.search(rf'id="cell-{cell["id"]}".*?"links"', "".join(p.text for p in pages), re.S)
    return found and found[0]
