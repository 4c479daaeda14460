import numpy as np

from celltally.imaging.outlines import Outlines, central_cell


def test_the_cell_on_the_middle_wins_over_a_larger_one():
    cells = np.zeros((9, 9), np.int32)
    cells[:4], cells[4:6, 4:6] = 1, 70_000
    kept = central_cell(Outlines(cells, cells))
    assert np.array_equal(kept.cells, np.where(cells == 70_000, cells, 0))
    assert np.array_equal(kept.nuclei, kept.cells)


def test_with_background_in_the_middle_the_nearest_cell_is_kept():
    cells = np.zeros((9, 15), np.int32)
    cells[4, 4], cells[4, 9] = 1, 2
    assert np.unique(central_cell(Outlines(cells, cells)).cells).tolist() == [0, 2]


def test_an_empty_crop_stays_empty():
    nothing = np.zeros((4, 4), np.int32)
    assert not central_cell(Outlines(nothing, nothing)).cells.any()
