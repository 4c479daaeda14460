import shutil

import numpy as np
import pytest
import tifffile
from sqlalchemy import select

from celltally.db.tables import Image
from celltally.services.installation import open_installation
from celltally.worker.importing import files
from celltally.worker.run import Run
from tests.databases import settings_for
from tests.lab import API, Lab, fields, write_fields


def write(folder, *names):
    for number, name in enumerate(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        tifffile.imwrite(folder / name, np.roll(fields()[0].pixels[0], 9 * number)[:128, :128])
    return folder


def stored(lab, *columns):
    with lab.site.database.read() as session:
        return list(map(tuple, session.execute(select(*columns).order_by(Image.name))))


@pytest.mark.parametrize(
    ("clocks", "seconds"),
    [
        (("00d00h00m", "00d02h00m", "01d00h00m"), [0, 7200, 86_400]),
        (("2024y02m28d_23h00m", "2024y02m29d_01h00m", "2024y02m29d_23h00m"), [0, 7200, 86_400]),
    ],
)
def test_a_series_that_arrives_in_parts_is_numbered_in_order(empty_lab, tmp_path, clocks, seconds):
    first, second, third = (f"V_B2_1_{clock}.tif" for clock in clocks)
    empty_lab.import_(write(tmp_path / "a", second, third))
    empty_lab.import_(write(tmp_path / "b", first))
    assert stored(empty_lab, Image.time_point, Image.seconds) == list(enumerate(seconds))


def test_leicas_wells_are_not_guessed(empty_lab, tmp_path):
    folder = write(tmp_path / "in", "image--L0000--U02--V00--X00--Y00--T0000--Z00--C00.tif")
    report = empty_lab.import_(folder)
    assert (report["images"], "--no-swap-wells" in report["job"]["error"]) == (0, True)
    upload = f"{API}/imports/{empty_lab.post('/imports')['id']}/files"
    refused = empty_lab.client.put(upload, params={"name": next(folder.iterdir()).name})
    assert (refused.status_code, "swap_wells" in refused.text) == (422, True)
    empty_lab.import_(folder, swap_wells=False)
    assert {cell["well"] for cell in empty_lab.cells()} == {"A03"}


def test_the_folder_is_the_treatment_until_a_table_says_otherwise(empty_lab, tmp_path):
    empty_lab.import_(write(tmp_path / "in", "DMSO/rep1/field3.tif", "Noc 1 uM/rep1/field3.tif"))
    assert {cell["treatment"] for cell in empty_lab.cells()} == {"DMSO", "Noc 1 µM"}
    empty_lab.call("PUT", "/layout", content="folder,treatment\nDMSO,water")
    assert {cell["treatment"] for cell in empty_lab.cells()} == {"water", ""}


def test_a_pattern_gives_wells_and_one_that_fits_nothing_imports_nothing(empty_lab, tmp_path):
    folder = write(tmp_path / "in", "well b2 #1 nuc.tif", "well b2 #1 mito.tif")
    assert "fits" in empty_lab.import_(folder, pattern="{well}-{site}")["job"]["error"]
    empty_lab.import_(folder, pattern="well {well} #{site} {channel}.tif")
    assert stored(empty_lab, Image.site, Image.channels) == [(1, ["mito", "nuc"])]
    assert {cell["well"] for cell in empty_lab.cells()} == {"B02"}


def test_an_uploaded_index_names_the_channel_and_gives_the_pixel_size(
    empty_lab, real_data, tmp_path
):
    folder = write(tmp_path / "in", "r03c03f01p01-ch1sk1fk1fl1.tiff")
    shutil.copy(real_data / "formats/files/plate_operetta/Images/Index.idx.xml", folder)
    url = f"/imports/{empty_lab.post('/imports')['id']}"
    for file in folder.iterdir():
        name = {"name": f"Images/{file.name}"}
        empty_lab.call("PUT", f"{url}/files", params=name, content=file.read_bytes())
    empty_lab.post(f"{url}/start")
    empty_lab.work()
    expected = (["Fluorescein (FITC)"], pytest.approx(1.195952))
    assert stored(empty_lab, Image.channels, Image.pixel_size_um) == [expected]


def test_the_preview_says_what_the_import_then_does(empty_lab, tmp_path):
    names = ["p_B02_w1.tif", "p_B02_w2.tif", "p_B03_w1.tif", "p_B02_w1_thumb.tif"]
    write(tmp_path / "root/plate", *names)
    empty_lab.site.settings.import_roots.append(tmp_path / "root")
    found = empty_lab.post("/imports/preview", folder="plate")
    assert found == empty_lab.post("/imports/preview", names=names)
    outside = empty_lab.client.post(f"{API}/imports/preview", json={"folder": ".."})
    assert (outside.status_code, empty_lab.get()["jobs"]) == (404, 0)
    report = empty_lab.import_(tmp_path / "root/plate")
    assert (report["images"], found["fields"], found["plates"][0]["wells"]) == (1, 1, {"B02": 1})
    for kind, listed in (("failed", "problems"), ("skipped", "skipped")):
        told = [(n["name"], n["message"]) for n in report["notes"] if n["kind"] == kind]
        assert told == [(each["examples"][0], each["reason"]) for each in found[listed]] != []


def test_new_images_are_scored_by_the_projects_model(trained_lab, tmp_path):
    for field in fields()[:2]:
        tifffile.imwrite(tmp_path / f"new {field.site}.tif", field.pixels[0][::-1])
    trained_lab.import_(*tmp_path.glob("new*.tif"))
    cells = trained_lab.cells()
    new = [cell for cell in cells if cell["image"].startswith("new")]
    assert len(new) > 60
    assert {cell["source"] for cell in new} <= {"auto", "provisional", "uncertain"}
    assert len({cell["stage"] for cell in new}) > 1


def test_a_moved_data_folder_opens_as_it_was(trained_lab, tmp_path):
    crop = f"/cells/{trained_lab.cells()[0]['cell']}/crop.png"
    before = trained_lab.cells(), trained_lab.counts(), trained_lab.call("GET", crop).content
    trained_lab.site.database.close()
    with open_installation(settings_for((tmp_path / "data").rename(tmp_path / "moved"))) as site:
        lab = Lab(site)
        assert (lab.cells(), lab.counts(), lab.call("GET", crop).content) == before


def test_an_upload_that_was_half_read_resumes_in_a_moved_data_folder(
    empty_lab, tmp_path, monkeypatch
):
    def cancel_after_one(run, advance=0):
        if stored(empty_lab, Image.id):
            empty_lab.client.post(f"{API}/jobs/{job['id']}/cancel")
        return write_rows(run, advance)

    url, write_rows = f"/imports/{empty_lab.post('/imports')['id']}", Run.write
    for file in write_fields(tmp_path / "in", 2).iterdir():
        empty_lab.call("PUT", f"{url}/files", params={"name": file.name}, content=file.read_bytes())
    job = empty_lab.post(f"{url}/start")
    with monkeypatch.context() as patch:
        patch.setattr(files, "BATCH_FIELDS", 1)
        patch.setattr(Run, "write", cancel_after_one)
        empty_lab.work()
    assert len(stored(empty_lab, Image.id)) == 1
    empty_lab.site.database.close()
    with open_installation(settings_for((tmp_path / "data").rename(tmp_path / "moved"))) as site:
        lab = Lab(site)
        lab.post(f"/jobs/{job['id']}/retry")
        lab.work()
        assert stored(lab, Image.name) == [("B02_s1.tif",), ("B02_s2.tif",)]


def test_masks_among_the_images_are_not_counted_as_images(empty_lab, tmp_path):
    images = ["images/a.tif", "images/b.tif", "images/c_mask.tif", "masks/d.tif"]
    masks = ["masks/a.tif", "nucleus-masks/A.tif", "images/b_mask.tif"]
    empty_lab.import_(write(tmp_path / "in", *images, *masks))
    assert stored(empty_lab, Image.name) == [(name,) for name in images]


@pytest.mark.parametrize(("pattern", "points"), [(None, [0, 1]), ("cell_t{site}", [0, 0])])
def test_the_report_says_when_names_were_taken_for_time_points(
    empty_lab, tmp_path, pattern, points
):
    folder = write(tmp_path / "in", "cell_t1.tif", "cell_t2.tif")
    notes = empty_lab.import_(folder, pattern=pattern)["notes"]
    assert stored(empty_lab, Image.time_point) == [(point,) for point in points]
    assert any("2 time points" in note["message"] for note in notes) == (pattern is None)
