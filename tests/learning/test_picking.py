import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from celltally.learning.picking import doubtful_cells, varied_cells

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


@given(tables, st.integers(0, 80), st.floats(0, 1))
def test_doubtful_cells_are_all_and_only_those_below_the_threshold(features, size, below):
    probabilities = np.random.default_rng(size).dirichlet([1, 1, 1], len(features))
    doubtful = set(np.flatnonzero(probabilities.max(axis=1) < below))
    picked = doubtful_cells(features, probabilities, below, size, seed=0)
    assert set(picked) <= doubtful
    assert len(set(picked)) == len(picked) == min(size, len(doubtful))


def test_every_early_batch_holds_the_rare_kinds_too():
    features, kinds = clumps([2000, 20, 20, 20])
    for batch in varied_cells(features, 2000, seed=0)[:100].reshape(4, 25):
        assert set(kinds[batch]) == {0, 1, 2, 3}


def test_the_closest_call_comes_first_and_the_threshold_itself_is_not_doubtful():
    first = np.float32([0.65, 0.7, 0.51, 0.99, 0.4])
    probabilities = np.column_stack([first, 1 - first])
    picked = doubtful_cells(np.ones((5, 2)), probabilities, np.float64(0.7), 9, seed=0)
    assert picked.tolist() == [2, 4, 0]


def test_look_alikes_do_not_fill_a_batch():
    features, kinds = clumps([40, 5, 5])
    first = np.linspace(0.5, 0.7, 50)
    picked = doubtful_cells(features, np.column_stack([first, 1 - first]), 0.8, 10, seed=0)
    assert set(kinds[picked]) == {0, 1, 2}
