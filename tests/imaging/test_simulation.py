import numpy as np
import pytest

from celltally.imaging.paper_segmentation import estimate_thresholds, segment
from celltally.imaging.simulation import STAGES, simulated_plate


@pytest.fixture(scope="module")
def plate():
    return list(simulated_plate())


def test_the_seed_decides_the_plate(plate):
    assert np.array_equal(next(simulated_plate(0)).pixels, plate[0].pixels)
    assert not np.array_equal(next(simulated_plate(1)).pixels, plate[0].pixels)


def test_every_dose_is_in_every_replicate(plate):
    assert len({(field.well, field.site) for field in plate}) == len(plate) == 42
    assert len({(field.dose, field.replicate) for field in plate}) == 7 * 3
    assert all((field.treatment == "Control") == (field.dose == 0) for field in plate)


def test_the_compound_matures_cells(plate):
    def mature(dose):
        stages = np.concatenate([field.stages for field in plate if field.dose == dose])
        return np.mean(stages == STAGES.index("mature"))

    assert mature(0) < 0.2 < mature(1) < mature(10)


def test_the_papers_segmentation_finds_each_cell_once(plate):
    thresholds = estimate_thresholds([field.pixels for field in plate[::10]], 0)
    for field in plate:
        cells = segment(field.pixels, thresholds).cells
        x, y = field.centres.astype(int).T
        assert sorted(cells[y, x]) == list(range(1, cells.max() + 1))
