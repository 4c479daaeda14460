"""With files that refuse to grow. `benchmarks/full_disk.py` fills a real disk."""

import errno
import io
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import pytest
from click.testing import CliRunner

from celltally.cli import main
from celltally.db.trouble import FULL
from celltally.imaging.simulation import STAGES
from celltally.services import health, jobs
from celltally.services.checking import faults
from celltally.worker.loop import attempt
from celltally.worker.run import Run
from tests import databases
from tests.frozen.make import without_figures
from tests.lab import API, write_fields

ARRAY_HEADER_BYTES = 128


class Cramped(io.FileIO):
    def write(self, data):
        if self.tell() + len(data) > ARRAY_HEADER_BYTES:
            raise OSError(errno.ENOSPC, "No space left on device")
        return super().write(data)


class Disk:
    """It has room for `files` more files, and after those for a header only."""

    files = float("inf")


@pytest.fixture
def disk(monkeypatch):
    disk, plain = Disk(), Path.open

    def open_(path, mode="r", *more, **options):
        disk.files -= mode == "wb"
        if mode == "wb" and disk.files < 0:
            return io.BufferedWriter(Cramped(path, mode))
        return plain(path, mode, *more, **options)

    monkeypatch.setattr(Path, "open", open_)
    return disk


def work_as_room_is_made(lab, disk):
    """Each try of a job has room for more files. Returns the kinds that had to wait."""
    waited = set()
    with ThreadPoolExecutor(1) as executor:
        for lane in jobs.LANES.values():
            for disk.files in (2**n - 1 for n in count()):
                if not (job := lab.claim(lane)):
                    break
                attempt(Run(lab.site, job, executor))
                [now] = [each for each in lab.get("/jobs")["jobs"] if each["id"] == job.id]
                assert (now["state"], now["error"]) in (("waiting", FULL), ("done", None))
                waited |= {job.kind} if now["error"] else set()
    disk.files = float("inf")
    assert list(lab.site.folder.path("unfinished", "").iterdir()) == []
    assert list(faults(lab.site.settings)) == []
    return waited


def test_jobs_wait_for_room_and_blame_no_image(empty_lab, disk, tmp_path):
    lab = empty_lab
    lab.start_import(write_fields(tmp_path / "images", 1))
    assert "import" in work_as_room_is_made(lab, disk)
    lab.set_stages(*STAGES)
    lab.label(lab.cells()[::2])
    lab.post("/snapshots", name="s")
    with without_figures():
        assert work_as_room_is_made(lab, disk) >= {"train", "score", "snapshot"}
    assert lab.call("GET", "/cells.csv?snapshot=s").text == lab.call("GET", "/cells.csv").text


def test_a_table_is_not_called_unreadable(empty_lab, disk, tmp_path):
    lines = [f"A01,{n},{n * n % 17}" for n in range(3_000)]
    (table := tmp_path / "cells.csv").write_text("\n".join(["well,area,texture", *lines]))
    empty_lab.start_import(table)
    assert "import" in work_as_room_is_made(empty_lab, disk)
    assert len(empty_lab.cells()) == len(lines)


def test_an_upload_is_refused_whole(empty_lab, disk):
    path, disk.files = f"/imports/{empty_lab.post('/imports')['id']}", 0
    answer = empty_lab.client.put(f"{API}{path}/files?name=a.tif", content=bytes(1_000))
    assert (answer.status_code, answer.json()["detail"]) == (503, FULL)
    assert list(empty_lab.site.folder.root.glob("u*/*")) == []


@pytest.mark.parametrize("command", ["backup {}/monday", "export p crops --out {}"])
def test_a_command_leaves_nothing_behind(lab, disk, tmp_path, command):
    (shelf := tmp_path / "shelf").mkdir()
    lab.label(lab.cells()[:4])
    disk.files, settings = 2, databases.environment_for(lab.site.folder.root)
    result = CliRunner().invoke(
        main, [word.format(shelf) for word in command.split()], env=settings
    )
    assert (result.exit_code, "No space left" in result.output) == (1, True)
    assert list(shelf.iterdir()) == []


def test_the_jobs_page_says_what_a_job_may_be_unable_to_save(empty_lab, monkeypatch):
    monkeypatch.setattr(health, "LEAST_FREE_BYTES", 2**70)
    assert "disk is full" in empty_lab.client.get("/projects/p/jobs").text
