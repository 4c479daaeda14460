import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import update

from celltally.db.tables import Job
from celltally.worker import importing, learning, ledger, loop, outlining, sweeping
from celltally.worker.processes import Processes
from celltally.worker.run import Run, StoppedError
from tests.lab import API, rows, write_fields, write_image
from tests.worker.crashing import double_or_die


def newest_job(lab):
    return lab.get("/jobs")["jobs"][0]


def test_a_job_fails_after_three_tries_and_can_be_retried(lab, monkeypatch):
    tries = []

    def bad_disk(run):
        tries.append(run)
        raise OSError(5, "Input/output error")

    with monkeypatch.context() as patch:
        patch.setitem(loop.HANDLERS, "train", bad_disk)
        lab.post("/train")
        lab.work()
    job = newest_job(lab)
    assert (len(tries), job["state"], "Input/output" in job["error"]) == (3, "failed", True)
    lab.post(f"/jobs/{job['id']}/retry")
    lab.work()
    assert (newest_job(lab)["state"], newest_job(lab)["error"]) == ("done", None)
    assert lab.client.post(f"{API}/jobs/{job['id']}/retry").status_code == 409


def test_a_cancelled_import_keeps_whole_images_and_resumes(
    lab, tmp_path, monkeypatch, imported_folder
):
    expected = [cell | {"cell": ""} for cell in lab.cells()]
    lab.client.post("/api/v1/projects", json={"name": "q"})
    other = "/api/v1/projects/q"
    lab.site.settings.import_roots.append(imported_folder.parent)
    job = lab.client.post(f"{other}/imports", json={"folder": "images"}).json()["job"]
    write = Run.write

    def cancel_after_two(run, advance=0):
        if lab.client.get(other).json()["images"] == 2:
            lab.client.post(f"{other}/jobs/{job['id']}/cancel")
        return write(run, advance)

    with monkeypatch.context() as patch:
        patch.setattr(outlining, "BATCH_FIELDS", 1)
        patch.setattr(Run, "write", cancel_after_two)
        lab.work()
    assert lab.client.get(other).json()["images"] == 2
    lab.client.post(f"{other}/jobs/{job['id']}/retry")
    lab.work()
    assert [
        cell | {"cell": ""} for cell in rows(lab.client.get(f"{other}/cells.csv").text)
    ] == expected


def test_a_lapsed_claim_passes_on_and_its_old_holder_cannot_write(lab):
    lab.post("/train")
    first = lab.claim("train")
    lab.post("/train")
    assert lab.claim("train") is None
    with lab.site.database.write() as session:
        session.execute(update(Job).values(claimed_until=0))
    second = lab.claim("train")
    assert (second.id, second.failures) == (first.id, 0)
    with pytest.raises(StoppedError), ThreadPoolExecutor() as executor:
        Run(lab.site, first, executor).begin_step("late")


def test_an_import_does_not_hold_up_a_retrain(lab, tmp_path):
    lab.start_import(write_fields(tmp_path / "more"))
    assert lab.claim("images")
    lab.label(lab.take(20))
    lab.work("train", "score")
    assert lab.get()["model"]["labels"] == 20


def test_a_crash_costs_only_the_item_that_caused_it(lab):
    lab.post("/train")
    with Processes(2) as executor:
        run = Run(lab.site, lab.claim("train"), executor)
        results = run.map_batches(double_or_die, [[1, 2], [3, 0], [4]], lambda _: ["crashed"])
        assert list(results) == [(2, [2, 4]), (1, [6]), (1, ["crashed"]), (1, [8])]


def test_a_model_is_refitted_to_the_same_after_a_restart(trained_lab):
    before = trained_lab.cells()
    trained_lab.post("/train")
    trained_lab.work("train")
    learning._last_fitted.clear()
    trained_lab.work("score")
    assert (trained_lab.get()["model"]["version"], trained_lab.cells()) == (2, before)


def test_the_sweep_takes_only_what_nothing_needs(trained_lab, monkeypatch):
    lab, root = trained_lab, trained_lab.site.folder.root
    lab.label(lab.take(5))
    lab.work()
    before = lab.cells()
    for shelf in ("pixels", "unfinished"):
        (root / shelf / "left-by-a-crash").touch()
    sweeping.sweep(lab.site)
    assert (len(list((root / "scores").iterdir())), len(list(root.rglob("left-*")))) == (2, 2)
    later = time.time() + 2 * sweeping.WRITER_SECONDS
    monkeypatch.setattr(sweeping.time, "time", lambda: later)
    sweeping.sweep(lab.site)
    assert (len(list((root / "scores").iterdir())), list(root.rglob("left-*"))) == (1, [])
    assert lab.cells() == before
    assert lab.call("GET", f"/cells/{before[0]['cell']}/crop.png")


def lapse(lab):
    with lab.site.database.write() as session:
        session.execute(update(Job).values(claimed_until=0))


def test_a_download_that_keeps_ending_its_server_is_given_up(empty_lab):
    asked = empty_lab.post("/downloads", what="exclusions")
    for _ in range(ledger.MOST_FAILURES):
        assert empty_lab.claim("download")
        lapse(empty_lab)
    assert empty_lab.claim("download") is None
    assert empty_lab.get(f"/downloads/{asked['id']}")["error"] == ledger.DIED


def test_a_worker_that_has_slept_does_not_take_a_job_from_itself(empty_lab):
    empty_lab.post("/downloads", what="exclusions")
    worker = loop.Worker(empty_lab.site)
    worker._runs.add(Run(empty_lab.site, worker._claim("download"), None))
    lapse(empty_lab)
    assert worker._claim("download") is None


def test_a_command_leaves_downloads_to_the_server(empty_lab):
    workers = loop.Worker(empty_lab.site), loop.Worker(empty_lab.site, empty_lab.project.id)
    server, command = (set(worker._called.values()) for worker in workers)
    assert server - command == {"download"}


def test_the_cells_of_a_cancelled_import_get_a_stage(trained_lab, tmp_path, monkeypatch):
    lab, before = trained_lab, trained_lab.get()["cells"]
    monkeypatch.setattr(
        importing, "lay_out", lambda run, *_: lab.post(f"/jobs/{run.job.id}/cancel")
    )
    lab.import_(write_image(tmp_path))
    assert lab.get()["cells"] > before
    assert "none" not in {cell["source"] for cell in lab.cells()}
