import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from celltally.imaging.growth import grow

EIGHT = np.ones((3, 3))


def test_two_nuclei_meet_half_way():
    nuclei = np.int32([[1, 0, 0, 0, 0, 2]])
    assert grow(nuclei, np.ones((1, 6), bool)).tolist() == [[1, 1, 1, 2, 2, 2]]


def test_a_nearer_nucleus_does_not_reach_across_background():
    regions = np.ones((3, 12), bool)
    regions[1] = False
    nuclei = np.zeros((3, 12), np.int32)
    nuclei[0, 0], nuclei[2, 11] = 1, 2
    assert grow(nuclei, regions).tolist() == [[1] * 12, [0] * 12, [2] * 12]


@given(st.integers(0, 10_000))
def test_cells_are_connected_and_fill_exactly_the_regions_that_hold_a_nucleus(seed):
    rng = np.random.default_rng(seed)
    regions = rng.random((20, 25)) < 0.45
    nuclei, count = ndimage.label(rng.random(regions.shape) < 0.02, EIGHT)
    cells = grow(nuclei, regions)
    assert np.array_equal(cells > 0, ndimage.binary_propagation(nuclei > 0, EIGHT, regions))
    assert np.array_equal(cells[nuclei > 0], nuclei[nuclei > 0])
    assert all(ndimage.label(cells == number, EIGHT)[1] == 1 for number in range(1, count + 1))
