import os
import shutil
import sqlite3
import time
from contextlib import closing
from itertools import groupby

import numpy as np
import pytest
from sqlalchemy import select, text

from celltally.db import revisions
from celltally.db.dumping import reading, revision_at
from celltally.db.tables import Base, ScoreFile
from celltally.imaging.simulation import STAGES
from celltally.services.installation import open_installation
from celltally.settings import Settings
from celltally.storage import copies
from celltally.worker import sweeping
from tests.commands import invoke
from tests.databases import ON_POSTGRES, copy_installation, settings_for
from tests.frozen.make import without_figures
from tests.lab import Lab, write_fields


def celltally(settings, *words, fails=False):
    done = invoke(settings, *words)
    assert bool(done.exit_code) == fails, done.output
    return done.output


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def all_rows(settings):
    with reading(settings.database_url or settings.data / "celltally.sqlite") as connection:
        return {
            name: connection.execute(select(table).order_by(*table.primary_key)).all()
            for name, table in Base.metadata.tables.items()
            if name != "identity"
        }


def execute(settings, statement):
    if not settings.database_url:
        with closing(sqlite3.connect(settings.data / "celltally.sqlite")) as connection:
            return connection.executescript(statement)  # with foreign keys off
    with open_installation(settings) as site, site.database.write() as session:
        return session.execute(text(f"SET LOCAL session_replication_role = replica; {statement}"))


@pytest.fixture(scope="module")
def worked_folder(imported_folder, tmp_path_factory):
    data = copy_installation(imported_folder, tmp_path_factory.mktemp("worked") / "data")
    with open_installation(settings_for(data)) as site:
        lab = Lab(site)
        lab.label(lab.take(30))
        lab.work()
        lab.post("/snapshots", name="first")
        with without_figures():
            lab.work()
        lab.call("PUT", f"/imports/{lab.post('/imports')['id']}/files?name=a.tif", content=b"12345")
    return data


@pytest.fixture
def worked(worked_folder, tmp_path):
    """The settings of a closed installation that has something on most shelves."""
    return settings_for(copy_installation(worked_folder, tmp_path / "data"))


@pytest.fixture
def running(worked):
    with open_installation(worked) as site:
        yield Lab(site)


@pytest.fixture
def backup(worked, tmp_path):
    celltally(worked, "backup", tmp_path / "backup")
    return tmp_path / "backup"


@pytest.fixture
def new(tmp_path):
    return Settings(data=tmp_path / "new", database_url=None)


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_a_backup_is_restored_on_either_database(worked, running, new, tmp_path, kind, request):
    new.database_url = request.getfixturevalue("postgres_url") if kind == "postgres" else None
    running.set_stages(*STAGES, "passing")
    taken = max(stage["id"] for stage in running.get("/stages")["stages"])
    running.set_stages(*STAGES)
    assert "Labels: 30." in celltally(worked, "backup", tmp_path / "backup")
    before = contents(tmp_path / "backup")
    assert "No faults" in celltally(new, "restore", tmp_path / "backup")
    assert all_rows(new) == all_rows(worked)
    assert contents(tmp_path / "backup") == before
    with open_installation(new) as site:
        lab = Lab(site)
        for path in ("/features.csv", "/cells.csv?snapshot=first", "/cells/1/crop.png"):
            assert lab.call("GET", path).content == running.call("GET", path).content
        lab.set_stages(*STAGES, "later")
        assert max(stage["id"] for stage in lab.get("/stages")["stages"]) > taken
        assert lab.label(lab.take(5)) == 5
        assert site.folder.identity() != running.site.folder.identity()


def test_a_backup_is_whole_although_its_files_are_swept(worked, running, tmp_path, monkeypatch):
    copy_entry, (old,) = copies.copy_entry, (worked.data / "scores").iterdir()
    monkeypatch.setattr(sweeping, "READER_SECONDS", -1)

    def while_people_work(source, target):
        if source == old:
            running.label(running.take(10))
            running.work()
            sweeping.sweep(running.site)
        return copy_entry(source, target)

    monkeypatch.setattr(copies, "copy_entry", while_people_work)
    assert "Labels: 40." in celltally(worked, "backup", tmp_path / "backup")
    assert not old.exists()
    assert celltally(worked, "--data", tmp_path / "backup", "check") == "No faults found.\n"


def test_rows_saved_during_a_backup_are_not_in_it(worked, running, tmp_path, monkeypatch):
    copy_entry, cells = copies.copy_entry, running.take(3)

    def while_people_label(source, target):
        running.label(cells)
        return copy_entry(source, target)

    before = all_rows(worked)
    monkeypatch.setattr(copies, "copy_entry", while_people_label)
    celltally(worked, "backup", tmp_path / "backup")
    assert all_rows(Settings(data=tmp_path / "backup", database_url=None)) == before
    assert all_rows(worked) != before


def test_a_backup_that_fails_or_is_refused_leaves_nothing(worked, new, tmp_path, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    (tmp_path / "taken").write_text("mine")
    assert "exists already" in celltally(worked, "backup", tmp_path / "taken", fails=True)
    assert "outside" in celltally(worked, "backup", worked.data / "blocks" / "b", fails=True)
    assert "no folder" in celltally(worked, "backup", tmp_path / "drive" / "b", fails=True)
    assert "not a celltally data folder" in celltally(new, "backup", tmp_path / "b", fails=True)
    monkeypatch.setattr(copies, "write_checksums", full)
    celltally(worked, "backup", tmp_path / "b", fails=True)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["data", "taken"]
    assert (tmp_path / "taken").read_text() == "mine"


def test_labels_are_backed_up_and_restored_when_a_file_is_lost(worked, new, tmp_path):
    (lost := next((worked.data / "pixels").iterdir())).unlink()
    assert lost.name in celltally(worked, "backup", tmp_path / "backup", fails=True)
    assert f"{lost.name} is missing" in celltally(new, "restore", tmp_path / "backup", fails=True)
    assert all_rows(new) == all_rows(worked)


def test_images_in_place_are_said_to_be_left_out(empty_lab, tmp_path):
    settings = empty_lab.site.settings
    empty_lab.import_(images := write_fields(tmp_path / "images", 1), in_place=True)
    assert "in place are not in it: 1." in celltally(settings, "backup", tmp_path / "backup")
    celltally(settings, "check")
    (original := next(images.iterdir())).unlink()
    assert f"{original} is missing" in celltally(settings, "check", fails=True)


def test_nothing_is_restored_over_something(worked, backup, new, postgres_url, tmp_path):
    before = contents(worked.data)
    assert "not empty" in celltally(worked, "restore", backup, fails=True)
    assert "not a finished backup" in celltally(new, "restore", worked.data, fails=True)
    assert contents(worked.data) == before
    new.database_url = postgres_url
    celltally(Settings(data=tmp_path / "other", database_url=postgres_url), "token")
    assert "database is not empty" in celltally(new, "restore", backup, fails=True)
    assert not new.data.exists()


@pytest.mark.parametrize("name", ["celltally.sqlite", "pixels/*", "backup.sha256"])
def test_a_damaged_backup_is_not_restored(backup, new, name):
    file = next(backup.glob(name))
    content = file.read_bytes()
    file.write_bytes(content[: content.index(b"\n") + 1] if "sha" in name else content[:-1] + b"?")
    assert "Nothing was restored" in celltally(new, "restore", backup, fails=True)
    assert not new.data.exists()


def test_a_backup_and_half_a_restore_cannot_be_worked_in(backup, new, monkeypatch):
    def cut_off(*_):
        assert "has not finished" in celltally(new, "token", fails=True)
        raise KeyboardInterrupt

    assert "is a backup" in celltally(new, "--data", backup, "token", fails=True)
    with monkeypatch.context() as patch:
        patch.setattr(copies, "copy_file", cut_off)
        celltally(new, "restore", backup, fails=True)
    celltally(new, "restore", backup)


def test_check_names_each_damaged_file_and_changes_nothing(worked):
    shelves = ("uploads", "pixels", "columns", "snapshots")
    cut = [next(worked.data.glob(p)) for p in (*(f"{s}/*" for s in shelves), "blocks/*/features*")]
    for file in cut:
        os.truncate(file, file.stat().st_size - 1)
    (lost := next(worked.data.glob("models/*/bins.npy"))).unlink()
    np.save(short := next(worked.data.glob("scores/*/cells.npy")), np.load(short)[1:])
    shutil.rmtree(gone := next(worked.data.glob("sketches/*")))
    before = contents(worked.data)
    said = celltally(worked, "check", fails=True)
    for path in (*cut, lost, short, gone):
        assert "/".join(path.relative_to(worked.data).parts[:2]) in said
    assert "Faults found: 8." in said
    assert contents(worked.data) == before


FIRST = "label_id = (SELECT min(id) FROM labels)"
LOGGED = (
    "INSERT INTO labels (cell_id, user_id, action, stage_id, reason, created_at) "
    f"SELECT cell_id, user_id, '{{}}', NULL, 'chosen', 0 FROM votes WHERE {FIRST}"
)


@pytest.mark.parametrize(
    ("statement", "fault"),
    [
        (f"DELETE FROM votes WHERE {FIRST}", "its vote is gone"),
        (f"UPDATE votes SET stage_id = NULL WHERE {FIRST}", "not what the log says"),
        (LOGGED.format("clear"), "older than the log"),
        (LOGGED.format("unsure"), "older than the log"),
        ("DELETE FROM labels WHERE id = 1", "votes.label_id names row 1 of labels"),
        ("UPDATE cells SET position = 999 WHERE id = 1", "cells in unbroken order"),
        ("UPDATE images SET first_row = 999 WHERE id = 1", "is damaged: it has"),
    ],
)
def test_check_names_a_wrong_row(worked, statement, fault):
    execute(worked, statement)
    said = celltally(worked, "check", fails=True)
    assert fault in said
    assert "Faults found: 1." in said


def test_check_accepts_all_that_people_can_do_to_labels(worked, running):
    lab, user = running, running.client.get("/api/v1/me").json()["id"]
    cells = [cell for cell in lab.cells() if cell["source"] == "human"]
    first, second, third = (stage["id"] for stage in lab.get("/stages")["stages"][:3])

    def undo():
        lab.post(f"/stage-changes/{lab.get('/stage-changes')['changes'][0]['id']}/undo")

    merge = (lambda: lab.post(f"/stages/{first}/merge", into=second), undo)
    remove = (lambda: lab.call("DELETE", f"/stages/{third}"), undo)
    for step in (
        lambda: lab.label(cells[:9], None),
        lambda: lab.label(cells[:6], where="undo"),
        lambda: lab.post("/labels/clear", cells=[int(cells[9]["cell"])]),
        *merge,
        *remove,
        lambda: lab.post(f"/labellers/{user}/withdraw"),
        lambda: lab.label(cells[:3]),
        *remove,
        merge[0],
        lambda: lab.post(f"/labellers/{user}/restore"),
        undo,
    ):
        step()
        celltally(worked, "check")


@pytest.mark.skipif(ON_POSTGRES, reason="it damages the SQLite file")
@pytest.mark.parametrize("start", [0, 40_960])
def test_check_finds_a_damaged_database(worked, start):
    with (worked.data / "celltally.sqlite").open("r+b") as file:
        file.seek(start)
        file.write(b"?" * 4096)
    assert "The database" in celltally(worked, "check", fails=True)


def test_data_from_a_newer_version_is_refused_untouched(worked, tmp_path):
    execute(worked, "UPDATE alembic_version SET version_num = '9999_later'")
    if not ON_POSTGRES:
        execute(worked, "PRAGMA journal_mode = DELETE")
        (worked.data / "celltally.lock").unlink(missing_ok=True)
    (worked.data / "cache").rmdir()
    before = contents(worked.data), all_rows(worked)
    for words in (["token"], ["check"], ["backup", tmp_path / "backup"]):
        assert "newer celltally" in celltally(worked, *words, fails=True)
    assert (contents(worked.data), all_rows(worked)) == before


@pytest.mark.skipif(ON_POSTGRES, reason="only SQLite leaves a log in the folder")
def test_so_is_that_of_a_newer_version_which_was_killed(worked, new):
    with closing(sqlite3.connect(worked.data / "celltally.sqlite")) as connection:
        connection.executescript("UPDATE alembic_version SET version_num = '9999_later'")
        before = contents(shutil.copytree(worked.data, new.data))
    assert before[new.data / "celltally.sqlite-wal"]
    assert "newer celltally" in celltally(new, "token", fails=True)
    assert contents(new.data) == before


def test_the_database_is_copied_before_it_is_upgraded(worked, backup, new, tmp_path, monkeypatch):
    present, before = revisions.known()[-1], all_rows(worked)
    later = shutil.copytree(revisions.MIGRATIONS, tmp_path / "migrations")
    (later / "versions" / "9999_later.py").write_text(
        f"from alembic import op\nrevision, down_revision = '9999_later', {present!r}\n"
        "def upgrade():\n    op.execute('DELETE FROM votes')\n"
    )
    monkeypatch.setattr(revisions, "MIGRATIONS", later)
    assert "older celltally" in celltally(worked, "check", fails=True)
    for _ in range(2):
        celltally(worked, "token")
    (copy,) = (worked.data / "before-upgrades").iterdir()
    assert (revision_at(copy), all_rows(worked)["votes"]) == (present, [])
    copy.rename(tmp_path / "celltally.sqlite")
    assert all_rows(Settings(data=tmp_path, database_url=None)) == before
    assert "its vote is gone" in celltally(new, "restore", backup, fails=True)  # so it upgrades


def test_old_predictions_are_swept_and_a_snapshot_keeps_its_own(worked, running, monkeypatch):
    frozen = running.call("GET", "/cells.csv?snapshot=first").content
    (old,) = (worked.data / "scores").iterdir()
    running.label(running.take(10))
    running.work()
    sweeping.sweep(running.site)
    assert old.exists()  # a request may be about to read it
    later = time.time() + 2 * sweeping.READER_SECONDS
    with monkeypatch.context() as patch:
        patch.setattr(sweeping.time, "time", lambda: later)
        sweeping.sweep(running.site)
    with running.site.database.read() as session:
        kept = session.scalars(select(ScoreFile.key)).all()
    assert [path.name for path in old.parent.iterdir()] == kept != [old.name]
    assert running.call("GET", "/cells.csv?snapshot=first").content == frozen
    celltally(worked, "check")


def test_a_backup_a_restore_and_a_check_show_their_steps(worked, new, tmp_path, monkeypatch):
    shown = []
    monkeypatch.setattr("celltally.cli.site.show_progress", lambda step, *_: shown.append(step))
    celltally(worked, "backup", tmp_path / "backup")
    celltally(new, "restore", tmp_path / "backup")
    steps = [step for step, _ in groupby(shown) if step]
    assert steps == ["Copying", "Comparing checksums", "Copying", "Reading the files"]
