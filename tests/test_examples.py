"""The commands and programs that the manual shows, taken from its pages and run."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tifffile

from celltally.imaging.simulation import STAGES
from celltally.services import projects
from tests.browser import launching
from tests.commands import invoke
from tests.databases import environment_for, settings_for
from tests.lab import fields, rows

ROOT = Path(__file__).parents[1]
DEMO_ADDRESS = "http://127.0.0.1:8000/"


def blocks(page, language):
    text = (ROOT / page).read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.S)


def readme_commands(program):
    lines = "".join(blocks("README.md", "sh")).splitlines()
    commands = [shlex.split(line, comments=True) for line in lines]
    return [words[1:] for words in commands if words[0] == program]


def need(program):
    if not shutil.which(program):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"no {program}")


def run(*words, **options):
    done = subprocess.run(words, capture_output=True, encoding="utf-8", check=False, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def write_two_channels(folder, field):
    folder.mkdir()
    for channel, pixels in enumerate([np.sqrt(field.pixels[0]), field.pixels[0]], start=1):
        tifffile.imwrite(folder / f"{field.well}_s1_w{channel}.tif", pixels.astype(np.uint16))


def write_points(path, field):
    points = zip(field.centres, field.stages, strict=True)
    lines = [f"{x},{y},{STAGES[stage]}" for (x, y), stage in points]
    path.write_text("\n".join(["x,y,label", *lines]), encoding="utf-8")


def test_the_readmes_make_commands_lead_to_the_demo_and_the_tests():
    """A dry run: `make test` would run this again, and the browser tests run the demo."""
    need("make")
    demo, test = (run("make", "--dry-run", *words, cwd=ROOT) for words in readme_commands("make"))
    assert "celltally demo" in demo
    assert "pytest" in test


@pytest.mark.usefixtures("tasks_in_threads")
def test_the_readmes_commands_count_one_plate_and_reuse_its_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first, _, second, _ = fields()
    write_two_channels(tmp_path / "IMAGES", first)
    write_two_channels(tmp_path / "MORE_IMAGES", second)
    write_points(tmp_path / "labels.csv", first)
    serve, *others = readme_commands("celltally")
    with launching.celltally(tmp_path / "data", *serve) as server:
        assert server.link.startswith(server.address + "setup/")
    for words in [*others, ["export", "plate2", "cells", "--out", "cells.csv"]]:
        done = invoke(settings_for(tmp_path / "data"), *words)
        assert done.exit_code == 0, done.stderr
    counts, cells = (rows(Path(name).read_text("utf-8")) for name in ["counts.csv", "cells.csv"])
    assert {row["stage"] for row in counts if int(row["count"])} == set(STAGES)
    assert {row["stage"] for row in cells} == set(STAGES)


def test_the_rest_pages_examples_label_a_cell_and_print_the_shares(trained_lab):
    for program in ["bash", "curl", "Rscript"]:
        need(program)
    shares = [row for row in trained_lab.counts("well") if row["stage"] == "mature"]
    expected = [row[key] for row in shares for key in ["fraction", "low", "high"]]
    with trained_lab.site.database.write() as session:
        projects.get_project(session, "p").name = "demo"
    with launching.in_a_thread(trained_lab.site) as server:
        env = environment_after_setup(trained_lab.site.settings.data, server.address)
        for interpreter, language in [(sys.executable, "python"), ("Rscript", "r")]:
            (program,) = blocks("docs/rest.md", language)
            printed = run(interpreter, "-", input=program, env=env)
            numbers = re.findall(r"(?<!\S)\d[\d.e-]*(?!\S)", printed)
            assert list(map(float, numbers)) == pytest.approx(expected, abs=1e-4)
        answers = run("bash", "-ec", blocks("docs/rest.md", "sh")[1], env=env)
    assert re.match(r'\{"rows":.+\{"cells":.+"changed":', answers)
    history = trained_lab.client.get("/api/v1/projects/demo/labels.csv").text
    assert {row["cell"]: row["label"] for row in rows(history)}["1"] == "mature"


def environment_after_setup(data, address):
    """Of a shell that ran the page's first block, with this server in place of the demo's."""
    before, after = blocks("docs/rest.md", "sh")[0].split(DEMO_ADDRESS)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    env = os.environ | environment_for(data) | {"PATH": path, "no_proxy": "127.0.0.1"}
    token, api = run("bash", "-ec", f"{before}{address}{after}echo $TOKEN $API", env=env).split()
    return env | {"TOKEN": token, "API": api}


def test_the_methods_pages_classifiers_predict(capsys):
    (program,) = blocks("docs/methods.md", "python")
    exec(program, {})
    assert capsys.readouterr().out == "[0 0 0] [0 0 0]\n"
