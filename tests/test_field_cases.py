"""Situations that broke other tools, and that no test of one part covers from end to end."""

import re

import numpy as np
import pytest
import tifffile

from tests.lab import fields, open_lab, rows, squares, write_mask

EXPORTS = ("/cells.csv", "/labels.csv", "/counts.csv?by=image")


def small_field(lab, tmp_path, mask, pixels=None, **metadata):
    pixels = fields()[0].pixels[0, : len(mask)] if pixels is None else pixels
    tifffile.imwrite(tmp_path / "a.tif", pixels, ome=bool(metadata), metadata=metadata)
    lab.import_(tmp_path / "a.tif", masks=write_mask(tmp_path, mask))
    lab.set_stages("A", "B", "C")


def label_in_turn(lab, cells):
    lab.label(cells, lambda cell: "BC"[int(cell["cell"]) % 2])
    lab.work("train", "score")


def test_restarts_change_no_export_and_no_name_though_a_stage_has_no_label(lab, tmp_path):
    lab.label(lab.cells()[::16], lambda cell: ["immature", "mature"][int(cell["cell"]) // 16 % 2])
    lab.work("train", "score")
    before = [lab.call("GET", path).content for path in EXPORTS]
    assert len({label["image"] for label in rows(before[1].decode())}) >= 3
    for _ in range(2):
        with open_lab(tmp_path / "data") as again:
            assert [again.call("GET", path).content for path in EXPORTS] == before
            assert {cell["stage"] for cell in again.cells()} == {"immature", "mature"}
            assert again.get("/model")["unpredictable"] == ["beginning"]


def test_a_batch_of_20_sent_twice_leaves_5_of_25_cells(empty_lab, tmp_path):
    small_field(empty_lab, tmp_path, squares(range(1, 26))[:20])
    batch = empty_lab.take(20)
    assert [empty_lab.label(batch, "B") for _ in range(2)] == [20, 0]
    assert (len(empty_lab.take(20)), empty_lab.get()["labels"]) == (5, 20)


def test_225_cells_with_degenerate_ones_add_up_by_source_and_show_no_nan(empty_lab, tmp_path):
    """One cell is a pixel, one is flat, and a channel is all zero."""
    lab, mask = empty_lab, squares(range(1, 226))[:180]
    mask[:20, :20], mask[9, 9] = 0, 1
    pixels = fields()[0].pixels[0, :180] * np.uint16([1, 0])[:, None, None]
    pixels[0, :20, 20:40] = 500
    small_field(lab, tmp_path, mask, pixels, axes="CYX")
    label_in_turn(lab, lab.cells()[1:101])
    human, *others = (
        sum(row[source] for row in lab.counts())
        for source in ("human", "auto", "provisional", "uncertain")
    )
    assert (human, sum(others)) == (100, 125)
    held_out = lab.get("/model")["held_out"]  # of labels that a model can only learn by heart
    assert (held_out["of"], held_out["right"] < 75) == (100, True)
    assert 0 < float(lab.cells()[0]["confidence"]) <= 1
    pages = [lab.client.get(f"/projects/p/{page}").text for page in ("counts", "model")]
    assert not re.findall(r"(?i)\bnan\b", lab.call("GET", "/features.csv").text + "".join(pages))


def test_of_stages_with_200_20_and_2_labels_the_last_reads_too_few(empty_lab, tmp_path):
    """Each has a brightness of its own, so that even the last may be found every time."""
    lab, mask, stages = empty_lab, squares(range(1, 226))[:180], "A" * 200 + "B" * 20 + "C" * 2
    pixels = 500 + 1_000 * np.digitize(mask, [1, 201, 221]) + fields()[0].pixels[0, :180] % 16
    small_field(lab, tmp_path, mask, pixels.astype(np.uint16))
    lab.label(lab.cells()[:222], lambda cell: stages[int(cell["mask_number"]) - 1])
    lab.work("train", "score")
    recalls = [stage["recall"] for stage in lab.get("/model")["stages"]]
    assert [(each["of"], each["share"]) for each in recalls] == [(200, 1), (20, 1), (2, None)]
    page = lab.client.get("/projects/p/model").text
    assert "The weak stage is <strong>C</strong>" in page and "too few labels to tell" in page


def test_a_model_of_two_channels_refuses_one_and_the_two_swapped(empty_lab, tmp_path):
    plane = fields()[0].pixels[0, :20]
    pixels, names = np.stack([plane, plane // 3]), ["DAPI", "GFP"]
    mask = squares(range(1, 26))[:20]
    small_field(empty_lab, tmp_path, mask, pixels, axes="CYX", Channel={"Name": names})
    label_in_turn(empty_lab, empty_lab.cells()[:8])
    (tmp_path / "model").write_bytes(empty_lab.call("GET", "/model.celltally").content)
    for name, order in (("one", [0]), ("swapped", [1, 0])):
        named = {"axes": "CYX", "Channel": {"Name": [names[n] for n in order]}}
        tifffile.imwrite(tmp_path / f"{name}.tif", pixels[order], ome=True, metadata=named)
        with open_lab(tmp_path / name) as lab:
            report = lab.import_(tmp_path / f"{name}.tif", model=tmp_path / "model")
        assert report["images"] == 0
        assert any("DAPI, GFP" in note["message"] for note in report["notes"])


@pytest.mark.parametrize(
    ("axes", "images", "words"),
    [("CYX", 1, ["channel"]), ("ZYX", 1, ["plane"]), ("TCYX", 2, ["time point", "channel"])],
)
def test_the_import_says_what_it_did_with_each_axis(empty_lab, tmp_path, axes, images, words):
    pixels = np.random.default_rng(0).integers(99, size=[2] * (len(axes) - 2) + [32, 32])
    tifffile.imwrite(tmp_path / "a.tif", np.uint16(pixels), imagej=True, metadata={"axes": axes})
    report = empty_lab.import_(tmp_path / "a.tif")
    said = " ".join(note["message"] for note in report["notes"])
    assert (report["images"], [word for word in words if word in said]) == (images, words), said
