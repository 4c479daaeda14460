import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tifffile

from celltally import limits
from celltally.imaging.simulation import STAGES
from celltally.storage.links import decoding_in
from tests.lab import API, fields, write_fields


@pytest.fixture
def folder(tmp_path):
    return write_fields(tmp_path / "disk/plate")


@pytest.fixture
def linked(empty_lab, folder, tmp_path):
    """With a cache, as under a server."""
    empty_lab.site.settings.import_roots.append(tmp_path / "disk")
    empty_lab.post("/imports", folder="plate", in_place=True)
    empty_lab.work()
    with ThreadPoolExecutor(1) as executor, decoding_in(executor):
        yield empty_lab


def picture(lab, image=1, **options):
    return lab.client.get(f"{API}/images/{image}/picture.png", **options)


def shelf(lab, name):
    return list((lab.site.folder.root / name).iterdir())


def faults(lab):
    status = lab.get("/links")
    return status["missing"], status["changed"]


def relink(lab, folder):
    import_id = lab.post("/links", folder=folder)["id"]
    lab.work()
    return lab.get(f"/imports/{import_id}")["note_counts"].get("failed", 0)


def test_it_gives_the_cells_and_pictures_of_a_copy_and_leaves_the_source_alone(linked, folder):
    def state():
        return [(path, path.stat().st_mtime_ns) for path in (folder, *folder.iterdir())]

    before = state()
    assert shelf(linked, "pixels") == shelf(linked, "cache") == []
    linked.client.post("/api/v1/projects", json={"name": "q"})
    linked.client.post("/api/v1/projects/q/imports", json={"folder": "plate"})
    linked.work()
    copied = linked.client.get("/api/v1/projects/q/images/5/picture.png")
    assert (copied.status_code, picture(linked).content) == (200, copied.content)
    linked.post("/deleted-images", images=[1])
    assert state() == before


def test_the_cache_is_bounded(linked, monkeypatch):
    monkeypatch.setattr(limits, "CACHE_BYTES", 2.5 * fields()[0].pixels.nbytes)
    assert [picture(linked, image).status_code for image in (1, 2, 3, 4, 1)] == [200] * 5
    assert len(shelf(linked, "cache")) == 2


def test_a_moved_folder_still_counts_and_is_relinked_in_one_step(linked, folder):
    before = picture(linked).content
    folder.rename(folder.with_name("elsewhere"))
    assert (faults(linked), picture(linked).status_code) == ((4, 0), 409)
    assert "B02_s1.tif is missing" in picture(linked).json()["detail"]
    assert "missing" in picture(linked, headers={"Accept": "image/svg+xml,image/*"}).text
    linked.set_stages(*STAGES)
    linked.label(linked.take(30))
    linked.work()
    assert "none" not in {cell["source"] for cell in linked.cells()}
    assert "<html" in linked.call("GET", "/report.html").text
    assert (relink(linked, "elsewhere"), faults(linked)) == (0, (0, 0))
    assert picture(linked).content == before


def test_a_copy_is_known_by_its_bytes_and_another_plate_is_not_taken(linked, folder):
    copy = shutil.copytree(folder, folder.parent / "new/plate", copy_function=shutil.copyfile)
    shutil.rmtree(folder)
    tifffile.imwrite(copy / "B02_s2.tif", fields()[3].pixels[0])  # the same name and size
    assert (relink(linked, "new"), faults(linked)) == (1, (1, 0))


def test_a_changed_file_is_neither_shown_nor_measured(linked, folder):
    cells = [cell for cell in linked.cells() if cell["image"] == "B02_s1.tif"]
    assert picture(linked).status_code == 200
    tifffile.imwrite(folder / "B02_s1.tif", fields()[3].pixels[0])
    assert faults(linked) == (0, 1)
    assert "B02_s1.tif has changed" in picture(linked).json()["detail"]
    linked.call("PUT", "/outlines", json={"size": 1.2})
    linked.work()
    (job,) = (job for job in linked.get("/jobs")["jobs"] if job["kind"] == "segment")
    assert "B02_s1.tif has changed" in job["error"]
    assert [cell for cell in linked.cells() if cell["image"] == "B02_s1.tif"] == cells


def test_a_change_that_keeps_size_and_date_is_noticed_in_the_pixels(linked, folder):
    before = (file := folder / "B02_s1.tif").stat()
    tifffile.imwrite(file, fields()[3].pixels[0])
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert picture(linked).status_code == 409


def test_a_file_that_was_only_touched_is_shown(linked, folder):
    os.utime(folder / "B02_s1.tif", (0, 0))
    assert (picture(linked).status_code, relink(linked, "plate"), faults(linked)) == (
        200,
        0,
        (0, 0),
    )


def test_each_time_point_and_the_chosen_plane_are_found_again(empty_lab, tmp_path):
    planes = np.concatenate([field.pixels for field in fields()]).reshape(2, 2, 512, 512)
    for channel in (1, 2):
        tifffile.imwrite(tmp_path / f"a_w{channel}.tif", planes, metadata={"axes": "TZYX"})
    report = empty_lab.import_(*sorted(tmp_path.glob("*.tif")), in_place=True, z=2)
    assert (report["images"], "failed" in report["note_counts"]) == (2, False)
    assert picture(empty_lab, 1).content != picture(empty_lab, 2).content


def test_an_upload_cannot_be_read_in_place(empty_lab):
    assert empty_lab.client.post(f"{API}/imports", json={"in_place": True}).status_code == 422
