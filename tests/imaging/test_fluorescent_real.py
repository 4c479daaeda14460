import csv

import numpy as np
import pytest
import tifffile

from celltally.imaging.segmentation.recipes import calibrate
from tests.trials.nuclei import DEFAULTS, SPOILERS, central_cells, f1, load, outline_all, score


@pytest.fixture(scope="module")
def pairs(real_data):
    return load(real_data / "data")


def test_real_nuclei_are_found_with_no_settings(pairs):
    assert f1(score(pairs)) >= 0.88


@pytest.mark.parametrize("name", SPOILERS)
def test_spoilt_nuclei_are_found_nearly_as_well(pairs, name):
    some, rng = pairs[1::6], np.random.default_rng(0)
    assert f1(score([SPOILERS[name](*pair, rng) for pair in some])) > f1(score(some)) - 0.06


def test_central_cells_are_found_whole(real_data):
    folder = real_data / "data" / "cell-cycle"
    rows = list(csv.DictReader((folder / "labels.csv").read_text().splitlines()))
    rows = [row for index, row in enumerate(rows) if index % 8 == 0 or row["label"] == "Telophase"]
    assert central_cells(folder, rows).mean() >= 0.97
    crops = [tifffile.imread(folder / "images" / row["image"]) for row in rows[::4]]
    found = outline_all(crops, one_cell=True)
    assert np.median([one.cells.sum() / one.nuclei.sum() for one in found]) > 1.3


def test_brightfield_is_told_from_darkfield(real_data):
    files = sorted((real_data / "data" / "cell-cycle" / "images").glob("*/*.tif"))[::40]
    recipe = calibrate([tifffile.imread(file)[::-1] for file in files], False, True, DEFAULTS, [])
    assert [(body["channel"], body["kind"]) for body in recipe["bodies"]] == [(2, "brightfield")]


def test_the_dna_channel_is_found_from_the_pixels(real_data):
    files = sorted((real_data / "data" / "translocation-plate" / "images").iterdir())
    wells = [tifffile.imread(files[index : index + 2]) for index in range(0, len(files), 2)]
    recipe = calibrate(wells, False, False, DEFAULTS, ["w1", "w2"])
    assert recipe["nucleus_channel"] == 1
    assert [(body["channel"], body["kind"]) for body in recipe["bodies"]] == [(0, "lit")]


def test_flat_nuclei_among_small_bright_ones_are_counted(real_data):
    folder = real_data / "formats" / "files" / "plate_operetta" / "Images"
    part = tifffile.imread(folder / "r03c03f01p01-ch1sk1fk1fl1.tiff")[300:684, 400:784]
    areas = np.bincount(outline_all([part[None]])[0].cells.ravel())[1:]
    assert np.count_nonzero(areas > 100) > 45
    assert np.count_nonzero(areas < 60) > 90
