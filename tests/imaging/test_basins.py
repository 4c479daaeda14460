import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from skimage.measure import label

from celltally.imaging.segmentation.basins import COUNT, TOP, climb, describe, merge

HEIGHTS = arrays(
    np.float32, array_shapes(min_dims=2, max_dims=2, max_side=12), elements=st.integers(0, 4)
)


def test_two_hills_part_at_the_pass():
    height = np.array([[1, 5, 3, 2, 4, 6, 0]], np.float32)
    labels, count = climb(height)
    regions = describe(labels, count, height, height, height)
    assert labels.tolist() == [[1, 1, 1, 2, 2, 2, 0]]
    assert regions.table[1:, TOP].tolist() == [5, 6]
    assert regions.borders[:, TOP].tolist() == [2]


@given(HEIGHTS)
def test_basins_are_connected_and_cover_all_that_is_above_zero(height):
    labels, count = climb(height)
    assert np.array_equal(labels > 0, height > 0)
    assert label(labels).max() == count


@given(HEIGHTS)
def test_merged_rows_describe_the_merged_pixels(height):
    labels, count = climb(height)
    regions = merge(
        describe(labels, count, height, height, height), lambda r: r.borders[:, TOP] - 1
    )
    areas = np.bincount(regions.owners[labels].ravel(), minlength=count + 1)
    assert np.array_equal(regions.table[1:, COUNT], areas[1:])
    assert (regions.borders[:, TOP] <= 1).all()
