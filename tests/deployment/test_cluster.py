import os
import pickle
from concurrent.futures import BrokenExecutor
from dataclasses import replace
from functools import partial

import pytest

from celltally.compute.remote import ClusterError, Parcel, versions
from celltally.errors import InputError
from celltally.imaging.simulation import STAGES
from celltally.services.installation import open_installation
from celltally.services.names import clean_name
from celltally.worker import cluster, outlining
from celltally.worker.cluster import Cluster
from celltally.worker.loop import attempt
from celltally.worker.run import Run
from tests import databases
from tests.deployment.dying import dying_once
from tests.deployment.programs import ROOT, eventually, free_port
from tests.lab import Lab, write_fields

LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


def work(lab, executor):
    while job := lab.next_job():
        attempt(Run(lab.site, job, executor))


def results(lab):
    return lab.cells(), lab.call("GET", "/features.csv").text


@pytest.mark.once  # tasks open no database
def test_results_equal_local_ones_though_a_worker_is_killed(lab, start, tmp_path, monkeypatch):
    address = f"tcp://127.0.0.1:{(port := free_port())}"
    once = {"DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES": "1"}
    scheduler = start("dask", "scheduler", "--port", port, *LOOPBACK, **once)
    line = ("dask", "worker", address, "--nthreads", "1", "--no-nanny", *LOOPBACK)
    workers = [start(*line, "--name", name, PYTHONPATH=str(ROOT)) for name in "ab"]
    scheduler.says("Scheduler at")
    monkeypatch.setattr(outlining, "BATCH_FIELDS", 1)
    monkeypatch.setattr(cluster, "RECOUNT_SECONDS", -1)
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 60)
    with (
        open_installation(databases.settings_for(tmp_path / "other")) as site,
        Cluster(address, site.folder) as executor,
    ):
        site.settings.workers, remote, submit = 1, Lab(site), executor.submit
        eventually(lambda: executor.slots() == 2)

        def kill_one_at_work(task, *items):
            if task.func is outlining.outline_fields:
                task = partial(dying_once, tmp_path / "died", task)
            return submit(task, *items)

        with monkeypatch.context() as patch:
            patch.setattr(executor, "submit", kill_one_at_work)
            remote.start_import(write_fields(tmp_path / "images"))
            work(remote, executor)
        assert executor.slots() == 1  # the scheduler knows, or it would not have redone the task
        eventually(lambda: any(worker.process.poll() for worker in workers))
        remote.set_stages(*STAGES)
        for each in (lab, remote):
            each.label(lab.cells()[::5])
        lab.work()
        work(remote, executor)
        assert results(remote) == results(lab)
        assert remote.get()["model"]["labels"] > 10

        with pytest.raises(InputError):
            executor.submit(clean_name, "", "stage").result(60)
        (identity := site.folder.root / "identity").rename(tmp_path / "identity")
        with pytest.raises(ClusterError, match="cannot use the data folder"):
            executor.submit(abs, -1).result(60)
        (tmp_path / "identity").rename(identity)
        doomed = executor.submit(os._exit, 1)
        start(*line)
        with pytest.raises(BrokenExecutor):
            doomed.result(120)
        waiting = executor.submit(abs, -1)
        scheduler.process.kill()
        scheduler.process.wait()
        with pytest.raises(ClusterError, match="cannot be reached"):
            waiting.result(60)
        start("dask", "scheduler", "--port", port, *LOOPBACK).says("Scheduler at")
        assert executor.slots() == 0  # which it can only know from the new scheduler


def test_an_absent_scheduler_is_named_and_the_job_can_be_retried(lab, monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.1)
    address, job = f"tcp://127.0.0.1:{free_port()}", lab.post("/train")
    with Cluster(address, lab.site.folder) as executor:
        work(lab, executor)
    assert f"{address} cannot be reached" in lab.get("/jobs")["jobs"][0]["error"]
    lab.post(f"/jobs/{job['id']}/retry")
    lab.work()
    assert lab.get("/jobs")["jobs"][0]["state"] == "done"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"identity": "of another folder"}, "cannot use the data folder"),
        ({"versions": versions() | {"celltally": "0.0.1"}}, "the server has 0.0.1"),
    ],
)
def test_a_worker_that_is_set_up_wrongly_says_so(empty_lab, change, message):
    folder = empty_lab.site.folder
    parcel = Parcel(folder, folder.identity(), versions(), pickle.dumps(partial(abs, -1)))
    with pytest.raises(ClusterError, match=message):
        replace(parcel, **change).open()
