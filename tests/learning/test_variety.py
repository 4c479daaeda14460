import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from celltally.learning.variety import varied_cells

tables = arrays(
    np.float32,
    st.tuples(st.integers(0, 60), st.integers(1, 5)),
    elements=st.sampled_from([0, 1, -2.5, 2.0**100, np.nan]),
)


def clumps(sizes):
    kinds = np.repeat(np.arange(len(sizes)), sizes)
    noise = np.random.default_rng(0).normal(0, 0.02, (len(kinds), len(sizes)))
    return np.eye(len(sizes))[kinds] + noise, kinds


@given(tables, st.integers(0, 80))
def test_varied_cells_are_distinct_and_as_many_as_asked(features, size):
    picked = varied_cells(features, size, seed=0)
    assert len(set(picked)) == len(picked) == min(size, len(features))
    assert np.array_equal(picked, varied_cells(features, size, seed=0))


def test_every_early_batch_holds_the_rare_kinds_too():
    features, kinds = clumps([2000, 20, 20, 20])
    for batch in varied_cells(features, 2000, seed=0)[:100].reshape(4, 25):
        assert set(kinds[batch]) == {0, 1, 2, 3}
