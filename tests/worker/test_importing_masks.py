from io import BytesIO
from zipfile import ZipFile

import numpy as np
import pytest
import tifffile
from PIL import Image

from tests.lab import fields, rows, squares, write_fields, write_image, write_mask


def numbers(lab):
    return [int(cell["mask_number"]) for cell in lab.cells()]


def failures(report):
    return {note["name"]: note["message"] for note in report["notes"] if note["kind"] == "failed"}


def exported(lab, **params):
    archive = ZipFile(BytesIO(lab.call("GET", "/masks.zip", params=params).content))
    return {name: tifffile.imread(archive.open(name)) for name in archive.namelist()}


@pytest.mark.parametrize("ids", [[1, 2, 5, 8], list(range(1, 301)), [70_000]])
def test_a_mask_keeps_its_ids_in_and_out(empty_lab, tmp_path, ids):
    mask = squares(ids)
    empty_lab.import_(write_image(tmp_path), masks=write_mask(tmp_path, mask))
    assert numbers(empty_lab) == ids
    assert (exported(empty_lab)["a.tif"] == mask).all()


def test_a_black_and_white_mask_gives_a_cell_per_patch(empty_lab, tmp_path):
    empty_lab.import_(write_image(tmp_path), masks=write_mask(tmp_path, squares([255] * 4)))
    assert numbers(empty_lab) == [1, 2, 3, 4]


def test_nuclei_go_to_the_cells_that_hold_them(empty_lab, tmp_path):
    cells, nuclei = squares([4, 9, 11]), squares([2, 1, 0, 7], margin=6)
    nucleus_masks = write_mask(tmp_path, nuclei, "a_nuclei.tif", "nuclei")
    empty_lab.import_(
        write_image(tmp_path), masks=write_mask(tmp_path, cells), nucleus_masks=nucleus_masks
    )
    assert numbers(empty_lab) == [4, 9, 11]
    assert (exported(empty_lab, nuclei=True)["a.tif"] == squares([4, 9], margin=6)).all()


def test_nuclei_alone_are_grown_into_bodies(empty_lab, tmp_path):
    nuclei = np.zeros((512, 512), np.int32)
    for number, (x, y) in enumerate(fields()[0].centres.astype(int), 1):
        nuclei[max(y - 3, 0) : y + 4, max(x - 3, 0) : x + 4] = number
    empty_lab.import_(write_image(tmp_path), nucleus_masks=write_mask(tmp_path, nuclei))
    cells = exported(empty_lab)["a.tif"]
    assert (cells[nuclei > 0] == nuclei[nuclei > 0]).all()
    assert np.count_nonzero(cells) > 4 * np.count_nonzero(nuclei)


def test_cellposes_masks_are_found_among_the_images(empty_lab, tmp_path):
    folder = write_image(tmp_path)
    Image.fromarray(squares([1, 2, 3]).astype(np.uint16)).save(folder / "a_cp_masks.png")
    report = empty_lab.import_(folder, masks=folder)
    assert (report["images"], report["cells"], report["notes"]) == (1, 3, [])


def test_images_whose_mask_is_missing_or_wrong_are_named(empty_lab, tmp_path):
    for name in "abcd":
        folder = write_image(tmp_path, f"{name}.tif")
    masks = write_mask(tmp_path, squares([1, 2]))
    write_mask(tmp_path, squares([1, 2])[:100], "b.tif")
    (masks / "c.tif").write_text("no image")
    failed = failures(empty_lab.import_(folder, masks=masks))
    assert "512 × 100" in failed["b.tif"]
    assert (set(failed), empty_lab.get()["images"]) == ({"b.tif", "c.tif", "d.tif"}, 1)


def test_exported_masks_import_again_and_keep_every_label(trained_lab, tmp_path):
    before = trained_lab.cells()
    for name, mask in exported(trained_lab).items():
        masks = write_mask(tmp_path, mask, name)
    assert failures(trained_lab.import_(masks=masks)) == {}
    kept = ("cell", "x", "y", "mask_number")
    assert [[c[k] for k in kept] for c in trained_lab.cells()] == [
        [c[k] for k in kept] for c in before
    ]
    assert len(rows(trained_lab.call("GET", "/labels.csv").text)) == 30


def test_masks_that_fit_no_image_are_a_failure(empty_lab, tmp_path):
    empty_lab.import_(write_fields(tmp_path / "images", 1))
    report = empty_lab.import_(masks=write_mask(tmp_path, squares([1]), "other.tif"))
    assert list(failures(report)) == ["The masks"]
