import json
import re
import shutil
import subprocess
import sys
from collections import Counter
from contextlib import contextmanager

import httpx2
import numpy as np
import pytest
import tifffile

from celltally.cli import site
from celltally.services import progress
from celltally.worker.run import Run, StoppedError
from tests.commands import invoke
from tests.databases import settings_for, url_for
from tests.lab import fields, rows, write_fields

KILLED_AT_THE_FIFTH_IMAGE = """
import os, signal
from celltally.cli import main
from celltally.services import outlines
from celltally.worker import outlining

def save_and_die(*arguments, save=outlines.save, saved=[]):
    saved.append(save(*arguments))
    if len(saved) == 5:  # before it is committed
        os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))

outlining.BATCH_FIELDS, outlines.save = 1, save_and_die
main()
"""


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.setenv("CELLTALLY_DATABASE_URL", url_for(tmp_path / "data") or "")
    return [sys.executable, "-m", "celltally", "--data", str(tmp_path / "data")]


@pytest.fixture
def celltally(tmp_path, tasks_in_threads):
    def run(*arguments, fails=False, data="data"):
        done = invoke(settings_for(tmp_path / data), *arguments)
        assert bool(done.exit_code) == fails, done.stderr
        return done.stderr if fails else done.stdout

    return run


@contextmanager
def serving(command, *arguments):
    options = [*arguments, "--port", "0", "--no-browser"]
    with subprocess.Popen([*command, *options], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield next(found[0] for line in server.stdout if (found := re.search(r"http\S+", line)))
        finally:
            server.terminate()


def test_a_locked_out_administrator_gets_a_reset_link(celltally, empty_lab):
    assert "Administrators: admin" in celltally("reset-link", "nobody", fails=True)
    link = celltally("reset-link", "Admin", "--address", "http://localhost/").strip()
    client, form = empty_lab.client_with(), dict.fromkeys(("password", "again"), "a new password")
    assert client.post(link, data=form).url.path == "/"
    assert client.get("/api/v1/me").json()["administrator"]


@pytest.mark.once
def test_the_translocation_plate_separates_its_controls(celltally, real_data):
    plate = real_data / "data/translocation-plate"
    labels = ["--labels", plate / "labels.csv"]
    celltally("import", "t", plate / "images", "--nucleus-channel", "2", *labels)
    for learner in ("default", "paper"):
        assert f"({learner})" in celltally("train", "t", "--learner", learner)
        cells = rows(celltally("export", "t", "cells", "--out", "-"))
        tally = Counter((cell["well"], cell["stage"]) for cell in cells)
        for well in rows((plate / "platemap.csv").read_text()):
            positive, negative = (tally[well["well"], stage] for stage in ("positive", "negative"))
            if well["compound"] == "none":
                assert positive / (positive + negative) < 0.15
            elif well["role"] == "positive":
                assert positive / (positive + negative) > 0.8


def test_train_fits_the_learner_that_is_named(celltally, trained_lab):
    assert "(paper)" in celltally("train", "p", "--learner", "paper")
    assert trained_lab.get()["model"]["version"] == 2


def test_crops_and_outlines_are_written_as_folders(celltally, trained_lab, tmp_path):
    celltally("export", "p", "crops", "--out", tmp_path / "crops")
    assert len(list(tmp_path.glob("crops/*/labelled*.tif"))) == 30
    assert "not empty" in celltally("export", "p", "crops", "--out", tmp_path / "crops", fails=True)
    celltally("export", "p", "rois", "--out", tmp_path / "rois")
    told = celltally("import", "p", "--labels", tmp_path / "rois")
    assert sum(map(int, re.findall(r"(\d+) of \d+ ROIs? became", told))) == 30
    celltally("export", "p", "features", "--out", tmp_path / "f.parquet")
    assert (tmp_path / "f.parquet").read_bytes().startswith(b"PAR1")


def test_import_names_a_bad_file_and_imports_the_rest(celltally, tmp_path):
    folder = write_fields(tmp_path / "images", 1)
    (folder / "notes.txt").write_text("fixed on Monday")
    assert "Imported 1 image" in celltally("import", "p", folder)
    (write_fields(folder, 2) / "empty.png").touch()
    assert "empty.png: " in celltally("import", "p", folder, fails=True)
    celltally("export", "p", "counts", "--by", "image", "--out", tmp_path / "out/counts.csv")
    assert len(rows((tmp_path / "out/counts.csv").read_text())) == 2
    assert "two stages" in celltally("train", "p", fails=True)


@pytest.mark.parametrize(
    "arguments",
    [("train", "missing"), ("import", "p", "no/such/folder"), ("import", "p"), ("export", "p")],
)
def test_a_failure_is_one_line(command, arguments):
    done = subprocess.run([*command, *arguments], capture_output=True, text=True)
    assert (done.returncode > 0, len(done.stderr.splitlines())) == (True, 1)


def test_a_failed_export_leaves_the_earlier_file(celltally, lab, tmp_path):
    out = tmp_path / "out/features.csv"
    celltally("export", "p", "features", "--out", out)
    whole = out.read_bytes()
    shutil.rmtree(lab.site.folder.root / "blocks")
    celltally("export", "p", "features", "--out", out, fails=True)
    assert (out.read_bytes(), list(out.parent.iterdir())) == (whole, [out])


def test_inspect_prints_json(celltally, tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.full((4, 6), 7, np.uint16))
    facts = json.loads(celltally("inspect", tmp_path / "a.tif", "--json"))
    assert (facts["width"], facts["dtype"], facts["channel_means"]) == (6, "uint16", [7])


def test_a_killed_import_resumes_with_no_cell_doubled(command, celltally, empty_lab, tmp_path):
    (folder := tmp_path / "images").mkdir()
    for number in range(10):
        tifffile.imwrite(folder / f"f{number}.tif", fields()[0].pixels[0, :160, :160])
    line = [sys.executable, "-c", KILLED_AT_THE_FIFTH_IMAGE, *command[-2:], "import", "p", folder]
    subprocess.run(line)
    assert (empty_lab.get()["images"], empty_lab.get()["jobs"]) == (4, 1)
    celltally("import", "p", folder)
    sizes = Counter(cell["image"] for cell in empty_lab.cells())
    assert (len(sizes), len(set(sizes.values()))) == (10, 1)


def test_ctrl_c_cancels_an_import(celltally, empty_lab, tmp_path, monkeypatch):
    def interrupt(progress, *_):
        if progress:
            raise KeyboardInterrupt

    def endless_task(run, _):
        run.stopped.wait()
        raise StoppedError

    with monkeypatch.context() as patch:
        patch.setattr(site, "show_progress", interrupt)
        patch.setattr(Run, "_result", endless_task)
        assert "Aborted" in celltally("import", "p", write_fields(tmp_path / "wrong"), fails=True)
    assert [job["state"] for job in empty_lab.get("/jobs")["jobs"]] == ["cancelled"]
    celltally("import", "p", write_fields(tmp_path / "right", 1))
    assert empty_lab.get()["images"] == 1


def test_commands_work_beside_a_server_and_agree_with_it(command, celltally, tmp_path):
    headers = {"Authorization": f"Bearer {celltally('token').strip()}"}
    with serving(command, "serve") as link:
        celltally("import", "p", write_fields(tmp_path / "images"))
        url = f"{link.partition('/setup/')[0]}/api/v1/projects/p/cells.csv"
        served = httpx2.get(url, headers=headers, trust_env=False, timeout=60).text
    shutil.move(tmp_path / "data", tmp_path / "moved")
    assert rows(served) == rows(celltally("export", "p", "cells", "--out", "-", data="moved")) != []


def test_the_demo_signs_in_once_on_a_queue(command):
    with serving(command, "demo") as link, httpx2.Client(trust_env=False, timeout=60) as browser:
        page = browser.get(link, follow_redirects=True)
        assert (page.url.path, "simulated" in page.text) == ("/projects/demo/queue", True)
        api = page.url.join("/api/v1/projects/demo")
        project = browser.get(api).json()
        assert (project["images"] >= 40, project["model"]["labels"] >= 20) == (True, True)
        assert len(browser.post(f"{api}/queue", json={"size": 25}).json()["cells"]) == 25
        assert browser.get(f"{api}/counts?by=treatment").json()["rows"][0]["group"] == "Control"
        assert httpx2.get(link, trust_env=False, timeout=60).status_code == 404


def test_a_snapshot_gives_the_same_files_as_through_rest(celltally, lab, tmp_path):
    celltally("snapshot", "p", "first")
    lab.label(lab.take(3))
    for what, out, path in (("report", "r.html", "report.html"), ("bars", "b.PNG", "figure.png")):
        celltally("export", "p", what, "--snapshot", "first", "--out", tmp_path / out)
        assert (tmp_path / out).read_bytes() == lab.call("GET", f"/{path}?snapshot=first").content
    celltally("export", "p", "masks", "--snapshot", "first", "--out", tmp_path / "masks")
    masks = [tifffile.imread(file) for file in (tmp_path / "masks").iterdir()]
    assert sum(len(np.unique(mask)) - 1 for mask in masks) == len(lab.cells())
    assert ".svg or .png" in celltally("export", "p", "bars", "--out", "b.pdf", fails=True)


def test_a_preview_imports_nothing_and_a_moved_folder_is_relinked(celltally, tmp_path):
    folder = write_fields(tmp_path / "plate", 1)
    (folder / "notes.txt").touch()
    shown = celltally("import", "p", folder, "--preview")
    assert re.search(r"1 field in 1 file.*B +\. +1 +\..*Skipped, 1 file \(notes", shown, re.DOTALL)
    assert not (tmp_path / "data").exists()
    celltally("import", "p", folder, "--in-place")
    folder.rename(tmp_path / "archive")
    assert "B02_s1.tif: Its files are not" in celltally(
        "relink", "p", tmp_path / "data", fails=True
    )
    assert "Relinked: 1 of 1" in celltally("relink", "p", tmp_path / "archive")


@pytest.mark.once
def test_a_damaged_database_and_a_wrong_option_are_named_in_one_line(tmp_path):
    settings = settings_for(tmp_path / "data").model_copy(update={"database_url": None})
    settings.data.mkdir(exist_ok=True)
    (settings.data / "identity").write_text("a", encoding="ascii")
    (settings.data / "celltally.sqlite").write_bytes(b"damaged" * 1000)
    for words in (["token"], ["backup", tmp_path / "copy"], ["--bogus"]):
        done = invoke(settings, *words)
        assert (done.exit_code > 0, len(done.stderr.splitlines())) == (True, 1)


def test_an_export_tells_its_progress(celltally, empty_lab, tmp_path, monkeypatch):
    told = []
    monkeypatch.setattr(progress, "TELLING_SECONDS", 0)
    monkeypatch.setattr(site, "show_progress", lambda step, *_: told.append(step))
    celltally("export", "p", "exclusions", "--out", tmp_path / "a.csv")
    assert (told[0], told[-1]) == ("Writing", "")
