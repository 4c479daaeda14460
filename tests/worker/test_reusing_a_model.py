import json
import shutil
from collections import Counter
from zipfile import ZipFile

import numpy as np
import pytest
import tifffile

from celltally.services.installation import open_installation
from tests.databases import settings_for
from tests.lab import API, Lab, fields, true_stage


def write(folder, change=lambda pixels: pixels, pixel_um=0.5, **metadata):
    folder.mkdir()
    for field in fields():
        sizes = {"PhysicalSizeX": pixel_um, "PhysicalSizeY": pixel_um, **metadata}
        name = f"{field.well}_s{field.site}.tif"
        tifffile.imwrite(folder / name, change(field.pixels[0]), ome=True, metadata=sizes)
    return folder


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    """The model file of a project with 100 labels, and that project's cells."""
    folder = tmp_path_factory.mktemp("first")
    with open_installation(settings_for(folder / "data")) as site:
        lab = Lab(site)
        lab.import_(write(folder / "images"))
        young = [{"name": name, "parent": "young"} for name in ("immature", "beginning")]
        lab.call("PUT", "/stages", json={"stages": [{"name": "mature", "key": "m"}, *young]})
        lab.label(lab.cells()[::2][:100])
        lab.work()
        (folder / "model").write_bytes(lab.call("GET", "/model.celltally").content)
        return folder / "model", lab.cells(), lab.get()["stages"]


def notes(report):
    return " ".join(note["message"] for note in report["notes"])


def test_the_same_images_get_the_same_predictions(empty_lab, first, tmp_path):
    lab, (file, cells, stages) = empty_lab, first
    assert "unlike" not in notes(lab.import_(write(tmp_path / "again"), model=file))
    assert [s | {"id": 0} for s in lab.get()["stages"]] == [s | {"id": 0} for s in stages]
    assert (lab.get()["labels"], lab.get()["model"]["labels"]) == (0, 100)
    pairs = [pair for pair in zip(cells, lab.cells(), strict=True) if pair[0]["source"] != "human"]
    assert all(before == after for before, after in pairs)
    assert "auto" in {cell["source"] for cell in cells}
    truth = Counter(map(true_stage, cells))
    for row in lab.counts():
        if row["stage"] in truth:
            assert row["low"] < truth[row["stage"]] / len(cells) < row["high"] < row["low"] + 0.4


def test_new_labels_join_the_models_own_and_count_once(empty_lab, first, tmp_path):
    lab = empty_lab
    lab.import_(write(tmp_path / "again"), model=first[0])
    lab.label(lab.cells()[:20])  # half of them were labelled in the first project too
    lab.work()
    assert (lab.get("/model")["labels"], lab.get("/model")["inherited"]) == (110, 90)
    ids = {stage["name"]: stage["id"] for stage in lab.get()["stages"]}
    lab.post(f"/stages/{ids['beginning']}/merge", into=ids["immature"])
    lab.work()
    assert lab.get("/model")["labels"] == 110
    assert {cell["stage"] for cell in lab.cells()} == {"immature", "mature"}


@pytest.mark.parametrize(
    ("how", "said"),
    [
        ({"change": lambda pixels: pixels // 2}, "signal is 0.5 times"),
        ({"pixel_um": 0.65}, "0.65 µm wide, and it learned on 0.5 µm"),
    ],
)
def test_other_images_are_reported_and_nothing_is_accepted(empty_lab, first, tmp_path, how, said):
    assert said in notes(empty_lab.import_(write(tmp_path / "other", **how), model=first[0]))
    assert {cell["source"] for cell in empty_lab.cells()} == {"uncertain"}


def test_other_channels_are_refused_by_name(empty_lab, first, tmp_path):
    named = {"axes": "CYX", "Channel": {"Name": ["DAPI", "GFP"]}}
    folder = write(tmp_path / "two", lambda pixels: np.stack([pixels, pixels // 3]), **named)
    report = empty_lab.import_(folder, model=first[0])
    assert (report["images"], "(DAPI, GFP) are not the model's" in notes(report)) == (0, True)
    assert {job["state"] for job in empty_lab.get("/jobs")["jobs"]} == {"done"}


def spoil(source, target, name, change):
    with ZipFile(source) as old, ZipFile(target, "w") as new:
        for entry in old.namelist():
            new.writestr(entry, change(old.read(entry)) if entry == name else old.read(entry))


@pytest.mark.parametrize(
    ("name", "change", "said"),
    [
        ("model.json", lambda text: json.dumps(json.loads(text) | {"format": 2}), "newer"),
        ("model.json", lambda text: text[:99], "damaged"),
        ("features.npy", lambda data: data[:-99], "damaged"),
        ("stages.npy", lambda data: data.replace(b"<i8", b"|O ", 1), "damaged"),
    ],
)
def test_a_bad_file_changes_nothing(empty_lab, first, tmp_path, name, change, said):
    spoil(first[0], tmp_path / "bad", name, change)
    assert said in empty_lab.import_(model=tmp_path / "bad")["job"]["error"]
    assert len(empty_lab.get()["stages"]) == 1


def test_an_upload_gives_a_project_with_images_its_model(lab, first):
    assert lab.client.get(f"{API}/model.celltally").status_code == 404
    path = f"/imports/{lab.post('/imports')['id']}"
    sent = {"name": "m.celltally", "role": "model"}
    lab.call("PUT", f"{path}/files", params=sent, content=first[0].read_bytes())
    lab.call("POST", f"{path}/start")
    lab.work()
    assert np.mean([cell["stage"] == true_stage(cell) for cell in lab.cells()]) > 0.8
    lab.call("DELETE", "/model/inherited")
    lab.work()
    assert {cell["source"] for cell in lab.cells()} == {"none"}


def test_a_model_of_images_is_refused_for_a_table_as_such(empty_lab, first, tmp_path):
    (table := tmp_path / "cells.csv").write_text("area,mean\n1.5,2.5\n3.5,0.5\n2.5,1.5\n")
    assert "A model of images" in notes(empty_lab.import_(table, model=first[0]))
    assert empty_lab.get()["model"] is None


def test_swapped_channels_with_no_names_are_refused(empty_lab, real_data, tmp_path):
    plate = real_data / "data" / "translocation-plate"
    for folder, order in (("right", "12"), ("swapped", "21")):
        (tmp_path / folder).mkdir()
        for file in sorted((plate / "images").iterdir())[:4]:
            name = file.name.replace(f"_w{file.stem[-1]}", f"_w{order[int(file.stem[-1]) - 1]}")
            shutil.copy(file, tmp_path / folder / name)
    empty_lab.import_(tmp_path / "right")
    empty_lab.set_stages("a", "b")
    empty_lab.label(empty_lab.cells()[::4], lambda cell: "ab"[int(cell["cell"]) % 8 // 4])
    empty_lab.work()
    (tmp_path / "model").write_bytes(empty_lab.call("GET", "/model.celltally").content)
    with open_installation(settings_for(tmp_path / "next")) as site:
        lab = Lab(site)
        report = lab.import_(tmp_path / "swapped", model=tmp_path / "model")
        assert (report["note_counts"]["failed"], "swapped" in notes(report)) == (1, True)
        assert {cell["source"] for cell in lab.cells()} == {"none"}
