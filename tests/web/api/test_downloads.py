import io
import time
from typing import get_args
from zipfile import ZipFile

import pytest

from celltally import cli, limits
from celltally.services import downloads, exports, progress
from celltally.storage.folder import DataFolder
from celltally.worker import preparing, sweeping
from tests.lab import API


def prepare(lab, what="exclusions", **choices):
    path = f"/downloads/{lab.post('/downloads', what=what, **choices)['id']}"
    lab.work("download")
    return path


def kept(lab):
    return len(lab.site.folder.sizes("downloads"))


def members(content):
    with ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_a_job_takes_every_name_that_the_command_does():
    what = next(each for each in cli.main.commands["export"].params if each.name == "what")
    assert set(get_args(exports.What)) == {*what.type.choices, exports.PARQUET}


def test_a_prepared_file_is_the_direct_one(lab):
    counts, masks = prepare(lab, "counts", by="well"), prepare(lab, "nucleus-masks")
    fetched, direct = lab.call("GET", f"{counts}/file"), lab.call("GET", "/counts.csv?by=well")
    assert fetched.content == direct.content
    assert fetched.headers["content-disposition"] == direct.headers["content-disposition"]
    both = (lab.call("GET", path).content for path in (f"{masks}/file", "/masks.zip?nuclei=true"))
    assert members(next(both)) == members(next(both)) != {}


@pytest.mark.parametrize("what", ["qupath", "features", "masks", "workbook"])
def test_progress_reaches_its_total(lab, monkeypatch, what):
    told = []
    monkeypatch.setattr(progress, "TELLING_SECONDS", 0)
    monkeypatch.setattr(preparing, "_show", lambda _, done, total: told.append(done / total))
    prepare(lab, what)
    assert told == sorted(told)
    assert told[0] < told[-1] == 1


def test_a_cancel_stops_the_work_and_leaves_no_file(lab, monkeypatch):
    show, told = preparing._show, []

    def cancel_at_the_second(run, done, total):
        told.append(lab.get(f"/downloads/{run.job.id}"))
        if len(told) == 2:
            lab.post(f"/downloads/{run.job.id}/cancel")
        show(run, done, total)

    monkeypatch.setattr(progress, "TELLING_SECONDS", 0)
    monkeypatch.setattr(preparing, "_show", cancel_at_the_second)
    path = prepare(lab, "crops")
    assert [(job["state"], job["total"]) for job in told[1:]] == [("running", lab.get()["cells"])]
    assert (lab.client.get(f"{API}{path}/file").status_code, kept(lab)) == (409, 0)


def test_only_the_one_who_asked_has_it_and_nobody_waits_for_it(empty_lab):
    lab, viewer = empty_lab, empty_lab.client_as("viewer", "viewer")
    order, before = {"what": "exclusions"}, lab.get("/jobs")
    asked = [viewer.post(f"{API}/downloads", json=order) for _ in range(limits.OPEN_DOWNLOADS + 1)]
    assert [each.status_code for each in asked] == [202] * limits.OPEN_DOWNLOADS + [429]
    assert (lab.get()["jobs"], lab.get("/jobs")) == (0, before)
    assert None not in [lab.claim("download") for _ in range(limits.OPEN_DOWNLOADS)]
    theirs = f"{API}/downloads/{asked[0].json()['id']}"
    for method, tail in (("GET", ""), ("GET", "/file"), ("POST", "/cancel")):
        assert lab.client.request(method, theirs + tail).status_code == 404
    assert lab.get("/downloads") == {"downloads": []}
    assert lab.get(prepare(lab))["state"] == "done"
    assert viewer.post(f"{theirs}/cancel").json()["state"] == "cancelled"


def test_what_cannot_be_made_is_refused_at_once(empty_lab):
    for order in ({"what": "doses", "stage": "no"}, {"what": "cells", "snapshot": "no"}):
        assert empty_lab.client.post(f"{API}/downloads", json=order).status_code == 404
    assert empty_lab.get("/downloads") == {"downloads": []}


def test_a_file_does_not_fill_the_disk(empty_lab, monkeypatch):
    monkeypatch.setattr(DataFolder, "free_bytes", lambda _: 10)
    job = empty_lab.get(prepare(empty_lab))
    assert (job["state"], job["error"], kept(empty_lab)) == ("failed", downloads.NO_ROOM, 0)


def sweep_after(lab, monkeypatch, seconds):
    later = time.time() + seconds
    with monkeypatch.context() as patch:
        patch.setattr(time, "time", lambda: later)
        sweeping.sweep(lab.site)


def test_files_expire_past_the_limit_and_after_a_day(empty_lab, monkeypatch):
    lab = empty_lab
    older, newer = prepare(lab), prepare(lab)
    monkeypatch.setattr(limits, "DOWNLOAD_BYTES", len(lab.call("GET", f"{newer}/file").content))
    sweep_after(lab, monkeypatch, 0)
    assert kept(lab) == 2
    sweep_after(lab, monkeypatch, 2 * downloads.FRESH_SECONDS)
    assert [lab.get(path)["state"] for path in (older, newer)] == ["expired", "done"]
    sweep_after(lab, monkeypatch, 2 * downloads.KEPT_SECONDS)
    assert kept(lab) == 0
    assert lab.client.get(f"{API}{newer}/file").json() == {"detail": downloads.EXPIRED}
