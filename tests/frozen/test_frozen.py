"""What each version wrote must still open."""

from contextlib import contextmanager
from zipfile import ZipFile

import pytest

from celltally.services.checking import faults
from celltally.services.installation import open_installation
from celltally.settings import Settings
from tests.frozen.make import HERE, upload_fields
from tests.lab import Lab, rows, true_stage

ADVICE = (
    "What a released version wrote must still open: add a migration, or read the old format too. "
    "If this version is not released yet, write its files again: python -m tests.frozen.make"
)
every_version = pytest.mark.parametrize(
    "kept", sorted(path.parent for path in HERE.glob("*/data.zip")), ids=lambda path: path.name
)


@contextmanager
def advising():
    try:
        yield
    except Exception as error:
        error.add_note(ADVICE)
        raise


def assert_same(content, file):
    """A later version may add columns."""
    then = rows(file.read_text("utf-8"))
    assert then
    assert [{name: row[name] for name in then[0]} for row in rows(content)] == then


@every_version
def test_its_data_folder_opens_and_work_goes_on(kept, tmp_path):
    with ZipFile(kept / "data.zip") as archive:
        archive.extractall(tmp_path)
    with advising(), open_installation(Settings(data=tmp_path, database_url=None)) as site:
        assert list(faults(site.settings)) == []
        lab = Lab(site)
        assert_same(lab.call("GET", "/labels.csv").text, kept / "labels.csv")
        for path in ("/cells.csv", "/cells.csv?snapshot=first"):
            assert_same(lab.call("GET", path).text, kept / "cells.csv")
        live, frozen = (lab.call("GET", f"/features.csv{q}").text for q in ("", "?snapshot=first"))
        assert rows(frozen) == rows(live)  # its lines are stored, but not their header
        for path in ("/cells/1/crop.png", "/masks.zip", "/model", "/model.celltally"):
            lab.call("GET", path)
        assert lab.get("/cells", like=1)["total"] > 0
        lab.label(lab.cells()[3:4])
        lab.work()
        assert lab.get()["model"]["version"] == 2


@every_version
def test_its_model_file_classifies_a_new_project(kept, empty_lab):
    lab = empty_lab
    with advising():
        lab.import_(model=kept / "model.celltally")
        upload_fields(lab)
        right = [cell["stage"] == true_stage(cell) for cell in lab.cells()]
        assert sum(right) > 0.8 * len(right) > 0
