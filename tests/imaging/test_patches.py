import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from celltally.imaging.features import measure
from celltally.imaging.outlines import Outlines
from celltally.imaging.patches import cut_patches


@given(st.integers(1, 200), st.integers(1, 200), st.integers(1, 9))
def test_painting_the_patches_gives_back_the_outlines(height, width, kinds):
    rng = np.random.default_rng(kinds)
    cells = rng.integers(0, kinds, (height, width), np.int32) * 70_000
    outlines = Outlines(cells, cells * (rng.random(cells.shape) < 0.5))
    found = measure(np.ones((1, height, width)), outlines)
    painted = cut_patches(outlines, found.numbers, found.boxes).paint(height, width)
    assert np.array_equal(painted.cells, outlines.cells)
    assert np.array_equal(painted.nuclei, outlines.nuclei)
