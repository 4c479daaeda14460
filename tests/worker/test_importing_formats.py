import json

import numpy as np
import pytest
from sqlalchemy import select

from celltally.compute.reading import Reading, read_fields
from celltally.db.tables import Image, Sample
from celltally.formats.folders.fields import find_files, group_fields
from tests.lab import API, fields
from tests.microscopes import describe_zarr, write_czi, write_oif, write_zarr


def small():
    return np.ascontiguousarray(fields()[0].pixels[0][:128, :128])


def images_of(lab):
    with lab.site.database.read() as session:
        return session.execute(select(Image, Sample).outerjoin(Sample).order_by(Image.id)).all()


def upload(lab, folder, **options):
    import_id = lab.post("/imports", **options)["id"]
    for path in filter(lambda path: path.is_file(), folder.rglob("*")):
        name = path.relative_to(folder.parent).as_posix()
        lab.call(
            "PUT", f"/imports/{import_id}/files", params={"name": name}, content=path.read_bytes()
        )
    lab.post(f"/imports/{import_id}/start")
    lab.work()
    return lab.get(f"/imports/{import_id}")


def said(report, kind="note"):
    return " ".join(note["message"] for note in report["notes"] if note["kind"] == kind)


def test_a_zarr_plates_wells_become_wells(empty_lab, tmp_path):
    wells = ["B/2", "C/10"]
    plate = tmp_path / "run/week 1.ome.zarr"
    describe_zarr(plate, {"plate": {"wells": [{"path": well} for well in wells]}})
    for well in wells:
        describe_zarr(plate / well, {"well": {"images": [{"path": "0"}]}})
        write_zarr(plate / well / "0", np.stack([small()] * 2), "tyx")
    report = empty_lab.import_(plate.parent)
    assert "2 positions became a field, in 2 wells" in said(report)
    found = [(s.plate, s.well, i.site, i.time_point, i.seconds) for i, s in images_of(empty_lab)]
    assert found == [("week 1", w, 1, t, 120 * t) for w in ("B02", "C10") for t in (0, 1)]
    assert empty_lab.import_(plate)["note_counts"] == {"duplicate": 1}


def test_the_z_choice_reaches_the_reader(empty_lab, tmp_path):
    (folder := tmp_path / "run").mkdir()
    write_czi(folder / "a.czi", [(small() * 0, {"Z": 0}), (small(), {"Z": 1})])
    report = upload(empty_lab, folder, z=1)
    assert (report["cells"], said(report).count("plane 1 was kept")) == (0, 1)


@pytest.mark.parametrize("z", [0, "mean", 1.5])
def test_other_z_choices_are_refused(empty_lab, z):
    assert empty_lab.client.post(f"{API}/imports", json={"z": z}).status_code == 422


def test_an_oif_can_be_uploaded_with_its_folder(empty_lab, tmp_path):
    (folder := tmp_path / "run").mkdir()
    write_oif(folder / "a.oif", np.stack([small()] * 2)[None, :, None])
    report = upload(empty_lab, folder)
    assert (report["images"], said(report, "failed")) == (1, "")


def test_an_ome_tiff_in_several_files_can_be_uploaded(empty_lab, real_data):
    report = upload(empty_lab, real_data / "formats/files/ome/multifile")
    assert (report["images"], said(report, "failed")) == (1, "")
    assert "5 z planes" in said(report)


def test_files_that_cannot_be_read_are_named_and_the_rest_is_imported(
    empty_lab, real_data, tmp_path
):
    files = real_data / "formats/files"
    (folder := tmp_path / "run").mkdir()
    for name in ("zeiss/mosaic_test.czi", "nikon/example-zstack.nd2", "olympus/test.oib"):
        (folder / f"cut.{name[-3:]}").write_bytes((files / name).read_bytes()[:300_000])
    report = empty_lab.import_(folder, files / "leica", files / "nikon/example-zstack.nd2")
    assert (report["images"], report["note_counts"]["failed"]) == (1, 5)
    assert said(report, "failed").count("damaged") == 3
    assert "XZ scan" in said(report, "failed")
    assert "spectral scan" in said(report, "failed")


@pytest.mark.once
def test_every_real_image_is_stored_as_its_entry_says(real_data, empty_lab):
    files = real_data / "formats/files"
    entries = json.loads((files.parent / "expected.json").read_text("utf-8"))["files"]
    wanted = [(field, ()) for field in group_fields(find_files([files])).fields]
    batch = read_fields(empty_lab.site.folder, Reading(one_cell=True, z=1, in_place=False), wanted)
    assert [name.rpartition(".")[2] for name, _ in batch.failures] == ["lif", "lif"]
    for image in (image for image in batch.images if image.part in ("", "t1", "p1t1")):
        entry, pixels = entries[image.source.name], image.pixels.load(empty_lab.site.folder)
        size, names = entry["pixel_size_um"], entry["channel_names"] or []
        assert pixels.shape[1:] == (entry["height"], entry["width"]), entry
        assert image.pixel_size_um == (size and pytest.approx(size, rel=1e-4)), entry
        assert list(image.channels[: len(names)]) == names, entry
        assert "well" not in entry or image.source.well == entry["well"], entry
        if entry.get("samples_per_channel", 1) == 1:
            shown = entry.get("mean_red_as_displayed", entry["mean_c0"])
            assert pixels[0].mean() == pytest.approx(shown, abs=0.01), entry
    read = [entries[field.name] for field, _ in wanted if not field.name.endswith(".lif")]
    assert len(batch.images) == sum(e["series"] * e["t"] for e in read if e["role"] != "part")
