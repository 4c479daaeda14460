import os
import time
from contextlib import contextmanager

import pytest
from sqlalchemy import select

from celltally.db.tables import ScoreFile
from celltally.services import models, progress
from celltally.worker import learning, sweeping
from tests.trials.generated import generate, label_at_random


@pytest.fixture
def generated(empty_lab):
    label_at_random(empty_lab, generate(empty_lab, 2, 40), 20)
    empty_lab.work("train", "score")
    return empty_lab


def retrain(lab, *lanes):
    lab.post("/train")
    lab.work("train", *lanes)


def scored_models(lab):
    with lab.site.database.read() as session:
        return len(set(session.scalars(select(ScoreFile.model_id))))


def test_a_long_scoring_pass_keeps_its_model_and_first_files(generated, monkeypatch):
    lab, save, saved = generated, learning.save_scores, []

    def outdone_halfway(*given):
        if len(saved) == 1:
            retrain(lab)
            lab.post(f"/jobs/{lab.get('/jobs')['jobs'][0]['id']}/cancel")  # the next pass
            sweeping.sweep(lab.site)
        saved.append(save(*given))
        return saved[-1]

    monkeypatch.setattr(sweeping, "READER_SECONDS", -1)
    monkeypatch.setattr(models, "KEPT", 1)
    monkeypatch.setattr(learning, "CELLS_PER_FILE", 40)
    monkeypatch.setattr(learning, "save_scores", outdone_halfway)
    retrain(lab, "score")
    assert lab.get()["model"]["version"] == 2
    assert "none" not in {cell["source"] for cell in lab.cells()}


def test_long_exports_keep_only_what_was_in_use_when_they_began(generated, monkeypatch):
    lab, start, minutes = generated, time.time(), [0]
    monkeypatch.setattr(time, "time", lambda: start + 60 * minutes[0])
    monkeypatch.setattr(progress, "TELLING_SECONDS", 0)
    monkeypatch.setattr(progress, "LONG_SECONDS", 0)

    def sweep_during(export):
        minutes[0] += 5
        export.advance()
        sweeping.sweep(lab.site)
        return scored_models(lab)

    first = progress.Progress(lab.site.folder)
    retrain(lab, "score")
    assert [sweep_during(first) for _ in range(3)] == [2, 2, 2]
    assert sweep_during(progress.Progress(lab.site.folder)) == 1


def test_a_file_that_is_finished_during_the_sweep_does_not_stop_it(empty_lab, monkeypatch):
    folder, scandir = empty_lab.site.folder, os.scandir

    @contextmanager
    def list_and_remove(path):
        folder.path("unfinished", "a").touch()
        with scandir(path) as entries:
            listed = list(entries)
        folder.path("unfinished", "a").unlink()
        yield listed

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", list_and_remove)
        assert folder.keys("unfinished", 0) == []
