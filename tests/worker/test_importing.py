import shutil

import numpy as np
import pytest
import tifffile
from PIL import Image
from sqlalchemy import select

from celltally.db import tables
from celltally.services.images import stored_pixels
from celltally.worker import outlining
from celltally.worker.run import StoppedError
from tests.lab import API, fields, write_fields


@pytest.fixture
def folder(tmp_path):
    return write_fields(tmp_path / "plate", 2)


def names(lab):
    return [image["name"] for image in lab.get("/images")["images"]]


def notes(report, kind):
    return {note["name"]: note["message"] for note in report["notes"] if note["kind"] == kind}


@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32"])
def test_pixels_keep_their_depth_and_originals_stay(empty_lab, tmp_path, dtype):
    pixels = (fields()[0].pixels / (17 if dtype == "uint8" else 1.5)).astype(dtype)
    tifffile.imwrite(tmp_path / "a.tif", pixels[0], compression="zlib")
    original = (tmp_path / "a.tif").read_bytes()
    assert empty_lab.import_(tmp_path / "a.tif")["cells"] > 30
    with empty_lab.site.database.read() as session:
        stored = stored_pixels(session.scalar(select(tables.Image))).load(empty_lab.site.folder)
    assert (stored.dtype, (stored == pixels).all()) == (dtype, True)
    assert (tmp_path / "a.tif").read_bytes() == original


def test_the_same_files_again_add_nothing(empty_lab, folder):
    empty_lab.import_(folder)
    before = empty_lab.cells()
    for path in (
        folder,
        folder / "B02_s1.tif",
        shutil.copytree(folder, folder.parent / "up/x").parent,
    ):
        report = empty_lab.import_(path)
        assert (report["images"], set(report["note_counts"])) == (0, {"duplicate"})
    assert empty_lab.cells() == before


def test_another_plate_with_the_same_names_is_kept_apart(empty_lab, folder):
    empty_lab.import_(folder)
    tifffile.imwrite(folder / "B02_s1.tif", fields()[3].pixels[0])
    empty_lab.import_(folder)
    assert names(empty_lab) == ["B02_s1.tif", "B02_s2.tif", "B02_s1.tif (2)"]
    assert {row["group"] for row in empty_lab.counts("well")} == {"B02", "Plate (2) B02"}


def test_bad_files_are_named_and_the_rest_is_imported(empty_lab, folder):
    (folder / "empty.tif").touch()
    (folder / "cut.tif").write_bytes((folder / "B02_s1.tif").read_bytes()[:5000])
    (folder / "text.png").write_text("not a picture")
    (folder / "notes.txt").write_text("fixed on Monday")
    report = empty_lab.import_(folder)
    assert names(empty_lab) == ["B02_s1.tif", "B02_s2.tif"]
    assert set(notes(report, "failed")) == {"empty.tif", "cut.tif", "text.png"}
    assert set(notes(report, "skipped")) == {"notes.txt"}
    stored = sum(file.stat().st_size for file in (empty_lab.site.folder.root / "pixels").iterdir())
    assert stored == 2 * fields()[0].pixels.nbytes


def test_a_folder_with_no_images_says_so(empty_lab, tmp_path):
    (tmp_path / "none").mkdir()
    job = empty_lab.import_(tmp_path / "none")["job"]
    assert (job["state"], job["error"][:9]) == ("failed", "No images")


def write_channels(folder, stem):
    pixels = fields()[0].pixels[0]
    tifffile.imwrite(folder / f"{stem}_w1.tif", np.full_like(pixels, 100))
    tifffile.imwrite(folder / f"{stem}_w2.tif", pixels)


def test_channel_files_make_one_field(empty_lab, tmp_path):
    write_channels(tmp_path, "C03_s1")
    report = empty_lab.import_(*sorted(tmp_path.glob("*.tif")), nucleus_channel="2")
    assert (names(empty_lab), report["cells"] > 30) == (["C03_s1_w1.tif"], True)
    assert empty_lab.cells()[0]["well"] == "C03"


def test_an_unknown_nucleus_channel_leaves_nothing_behind(empty_lab, folder):
    job = empty_lab.import_(folder, nucleus_channel="DAPI")["job"]
    assert (job["state"], "“DAPI”" in job["error"]) == ("failed", True)
    assert list((empty_lab.site.folder.root / "pixels").iterdir()) == []
    assert empty_lab.import_(folder)["images"] == 2


def test_an_image_with_other_channels_is_refused_by_name(empty_lab, folder):
    tifffile.imwrite(folder / "A.tif", np.ones((2, 64, 64), np.uint16), metadata={"axes": "CYX"})
    report = empty_lab.import_(folder)
    assert "channels (1, 2)" in notes(report, "failed")["A.tif"]
    assert report["images"] == 2


def test_grey_and_colour_images_share_a_model(empty_lab, folder):
    grey = (fields()[2].pixels[0] // 17).astype(np.uint8)
    Image.fromarray(np.dstack([grey, grey // 2, grey // 3])).save(folder / "colour.png")
    assert empty_lab.import_(folder)["images"] == 3
    empty_lab.set_stages("a", "b")
    empty_lab.label(empty_lab.cells()[::5], lambda cell: "ab"[int(cell["cell"]) % 2])
    empty_lab.work()
    assert {cell["stage"] for cell in empty_lab.cells()} == {"a", "b"}


def test_each_time_point_is_a_field(empty_lab, tmp_path):
    frames = np.concatenate([field.pixels for field in fields()[:2]])
    tifffile.imwrite(tmp_path / "film.tif", frames, imagej=True, metadata={"axes": "TYX"})
    report = empty_lab.import_(tmp_path / "film.tif")
    assert names(empty_lab) == ["film.tif [t1]", "film.tif [t2]"]
    assert "time points" in notes(report, "note")["film.tif"]


def test_a_folder_name_too_long_for_the_disk_is_not_found(empty_lab, tmp_path):
    empty_lab.site.settings.import_roots.append(tmp_path)
    assert empty_lab.client.post(f"{API}/imports", json={"folder": "a" * 300}).status_code == 404


def test_a_cancelled_import_does_not_pass_on_its_nucleus_channel(empty_lab, tmp_path, monkeypatch):
    def cancel(*_):
        empty_lab.post("/jobs/1/cancel")
        raise StoppedError

    write_channels(tmp_path, "C03_s1")
    files = sorted(tmp_path.glob("*.tif"))
    with monkeypatch.context() as patch:
        patch.setattr(outlining.outlines, "fields", cancel)
        assert empty_lab.import_(*files, nucleus_channel="1")["job"]["state"] == "cancelled"
    assert empty_lab.import_(*files, nucleus_channel="2")["cells"] > 30


@pytest.mark.parametrize("late", ["B02_s2.tif", "B02_s3.tif"])
def test_a_second_plate_that_arrives_in_parts_stays_one_plate(empty_lab, folder, tmp_path, late):
    empty_lab.import_(folder)
    (tmp_path / "second").mkdir()
    for name, field in zip(("B02_s1.tif", late), fields()[2:4], strict=True):
        tifffile.imwrite(tmp_path / "second" / name, field.pixels[0])
        empty_lab.import_(tmp_path / "second")
    plates = {cell["image"]: cell["plate"] for cell in empty_lab.cells()}
    assert list(plates.values()) == ["", "", "Plate (2)", "Plate (2)"]
