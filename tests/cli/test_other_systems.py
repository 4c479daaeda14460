"""What Windows, macOS and network shares do differently, acted out."""

import errno
import mimetypes
import os
import sqlite3
import stat
from pathlib import Path

import pytest
from click.testing import CliRunner

from celltally.cli import system
from celltally.db.dumping import reading
from celltally.storage.folder import DataFolder
from celltally.web.app import create_app
from tests.commands import invoke
from tests.databases import settings_for


@pytest.fixture
def folder(tmp_path):
    (folder := DataFolder(tmp_path)).create()
    with folder.new_file("cache", "key") as file:
        file.write(b"pixels")
    return folder


def in_use(*_, **__):
    raise PermissionError(errno.EACCES, "It is being used by another process")


def test_a_file_that_is_being_read_is_left_for_the_next_sweep(folder, monkeypatch):
    monkeypatch.setattr(Path, "unlink", in_use)
    folder.remove("cache", "key")
    assert folder.keys("cache", float("inf")) == ["key"]


def test_an_entry_that_is_being_read_can_be_written_again(folder, monkeypatch):
    monkeypatch.setattr(Path, "replace", in_use)
    with folder.new_file("cache", "key") as file:
        file.write(b"pixels")
    assert folder.keys("unfinished", float("inf")) == []
    with pytest.raises(PermissionError), folder.new_file("cache", "other"):
        pass


@pytest.mark.skipif(os.name != "posix", reason="Windows syncs no folders")
def test_a_share_need_not_sync_folders_but_a_failing_disk_is_reported(folder, monkeypatch):
    def fsync(descriptor):
        if stat.S_ISDIR(os.fstat(descriptor).st_mode):
            raise OSError(code, os.strerror(code))

    monkeypatch.setattr(os, "fsync", fsync)
    code = errno.EINVAL
    folder.sync()
    code = errno.EIO
    with pytest.raises(OSError, match="Input/output"):
        folder.sync()


@pytest.mark.skipif(os.name != "posix", reason="It acts a share out with a local path")
def test_a_backup_is_read_from_a_network_path(tmp_path, monkeypatch):
    sqlite3.connect(file := tmp_path / "a b.sqlite").close()
    with_host = file.as_uri().replace("file:///", "file://")
    monkeypatch.setattr(Path, "as_uri", lambda _: with_host)
    with reading(file) as connection:
        assert connection.exec_driver_sql("PRAGMA integrity_check").scalar() == "ok"


def test_scripts_are_served_as_scripts_whatever_the_registry_says(empty_lab):
    mimetypes.add_type("text/plain", ".js")
    create_app(empty_lab.site)
    served = empty_lab.client.get("/static/js/api.js")
    assert served.headers["content-type"].startswith("text/javascript")


def test_a_name_is_printed_to_a_code_page_that_lacks_it(empty_lab, tmp_path, monkeypatch):
    monkeypatch.setattr("tests.commands.CliRunner", lambda: CliRunner(charset="cp1252"))
    done = invoke(settings_for(empty_lab.site.folder.root), "backup", tmp_path / "µ-α")
    assert (done.exit_code, "µ-\\u03b1" in done.stdout) == (0, True)


def test_more_files_may_be_open_than_macos_allows_at_first(monkeypatch):
    resource, asked = pytest.importorskip("resource"), []
    monkeypatch.setattr(resource, "getrlimit", lambda _: (256, 2**63 - 1))
    monkeypatch.setattr(resource, "setrlimit", lambda _, limits: asked.append(limits))
    system.prepare_process()
    assert asked == [(system.OPEN_FILES, 2**63 - 1)]
