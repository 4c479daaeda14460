import time

from celltally.imaging.simulation import STAGES
from celltally.services import exports, models, snapshots
from celltally.worker import sweeping
from tests.lab import API, rows

TIMELESS = (
    *("/cells.csv?", "/features.csv?", "/labels.csv?", "/counts.csv?by=well", "/comparisons.csv?"),
    *("/exclusions.csv?", "/figure.png?", "/figure.svg?kind=heatmap&stage=MATURE"),
)
DATED = ("/report.html?", "/workbook.xlsx?", "/masks.zip?")


def fetch(lab, paths, query=""):
    return {path: lab.call("GET", path + query).content for path in paths}


def sweep_for_days(lab, monkeypatch):
    for days in (2, 4):
        later = time.time() + days * sweeping.WRITER_SECONDS
        with monkeypatch.context() as patch:
            patch.setattr(sweeping.time, "time", lambda later=later: later)
            sweeping.sweep(lab.site)


def test_nothing_that_happens_later_changes_a_snapshot(trained_lab, monkeypatch):
    lab, root = trained_lab, trained_lab.site.folder.root
    live, blocks = fetch(lab, TIMELESS), set((root / "blocks").iterdir())
    snapshot = lab.post("/snapshots", name="Figure 2/b")
    content, batch = exports.content, lab.take(10)

    def while_people_label(results, export):
        lab.label(batch, "mature")
        yield from content(results, export)

    with monkeypatch.context() as patch:
        patch.setattr(exports, "content", while_people_label)
        lab.work("snapshot")
    frozen = fetch(lab, (*TIMELESS, *DATED), "&snapshot=figure 2/B")
    assert [path for path in live if live[path] != frozen[path]] == []

    lab.call("PUT", "/wells/exclusion", json={"wells": ["B03"], "reason": "dried out"})
    mature = lab.get("/stages")["stages"][STAGES.index("mature")]
    lab.call("PUT", f"/stages/{mature['id']}", json={"name": "ripe"})
    lab.call("PUT", "/outlines", json={"size": 1.5})
    lab.work()
    monkeypatch.setattr(models, "KEPT", 1)
    sweep_for_days(lab, monkeypatch)
    assert fetch(lab, frozen, "&snapshot=Figure 2/b") == frozen
    assert lab.call("GET", "/cells.csv").content != live["/cells.csv?"]
    (listed,) = lab.get("/snapshots")["snapshots"]
    assert (listed["job"], listed["labels"], listed["model_version"]) == (None, 30, 1)
    assert lab.get("/models")["models"][-1]["version"] == 1

    lab.call("DELETE", f"/snapshots/{snapshot['id']}")
    sweep_for_days(lab, monkeypatch)
    assert [path for path in (*blocks, *(root / "snapshots").iterdir()) if path.exists()] == []
    assert lab.get("/models")["models"][-1]["version"] > 1


def test_a_snapshot_waits_for_the_retrain_before_it_and_for_no_later_one(trained_lab):
    lab = trained_lab
    lab.label(lab.take(5))
    lab.post("/snapshots", name="soon")
    for lane in ("train", "score"):
        assert lab.claim("snapshot") is None
        lab.work(lane)
    lab.label(lab.take(5))
    assert (lab.get()["model"]["version"], lab.claim("snapshot").kind) == (2, "snapshot")


def test_a_second_snapshot_waits_for_a_retrain_between_the_two(trained_lab):
    lab = trained_lab
    lab.post("/snapshots", name="first")
    lab.label(lab.take(5))
    lab.post("/snapshots", name="second")
    lab.work("snapshot")
    assert lab.client.get(f"{API}/cells.csv?snapshot=first").status_code == 200
    assert lab.client.get(f"{API}/cells.csv?snapshot=second").status_code == 409


def test_an_empty_project_has_every_export(empty_lab):
    lab = empty_lab
    lab.post("/snapshots", name="start")
    assert lab.client.get(f"{API}/cells.csv?snapshot=start").status_code == 409
    assert lab.client.get(f"{API}/cells.csv?snapshot=other").status_code == 404
    assert lab.client.post(f"{API}/snapshots", json={"name": " START"}).status_code == 409
    assert lab.client.post(f"{API}/snapshots", json={"name": " "}).status_code == 422
    lab.work()
    files = fetch(lab, (*TIMELESS[:-1], *DATED), "&snapshot=start")
    assert rows(files["/features.csv?"].decode()) == []
    assert b"No cells were counted" in files["/report.html?"]


def test_a_snapshot_that_is_deleted_while_it_is_taken_stays_deleted(empty_lab, monkeypatch):
    snapshot = empty_lab.post("/snapshots", name="mistake")

    def files(_):
        empty_lab.call("DELETE", f"/snapshots/{snapshot['id']}")
        return []

    monkeypatch.setattr(snapshots, "files", files)
    empty_lab.work()
    assert empty_lab.get("/snapshots") == {"snapshots": []}
    assert [job["state"] for job in empty_lab.get("/jobs")["jobs"]] == ["done"]
