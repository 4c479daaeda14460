import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from celltally.learning.sketching import Basis, nearest, novel


@given(st.integers(0, 999), st.integers(1, 7), st.integers(1, 60))
def test_the_nearest_in_runs_are_those_of_a_full_sort(seed, runs, size):
    sketches = np.random.default_rng(seed).choice(np.int8([-127, 0, 127]), (50, 32))
    distances = ((sketches.astype(int) - sketches[0]) ** 2).sum(axis=1)
    parts = [(rows, sketches[rows]) for rows in np.array_split(np.arange(50), runs)]
    expected = np.argsort(distances, kind="stable")[:size]
    assert nearest(sketches[0], parts, size).tolist() == expected.tolist()


def test_a_cell_without_the_pretrained_view_stays_where_it_would_be():
    rng = np.random.default_rng(0)
    features = np.float32(rng.normal(size=(500, 6)) @ rng.normal(size=(6, 80)))
    basis, lacking = Basis.of(features, 30), features[:50].copy()
    lacking[:, 30:] = np.nan
    every = [(np.arange(500), basis(features))]
    assert [nearest(sketch, every, 1)[0] for sketch in basis(lacking)] == list(range(50))


def test_each_of_two_rare_kinds_comes_before_a_second_of_either():
    rng = np.random.default_rng(0)
    cells = rng.normal(0, 4, (20_000, 8))
    cells[-20:-10, 0] += 60
    cells[-10:, 1] += 60
    first = novel(np.int8(cells), np.int8(rng.normal(0, 4, (100, 8))), 10, 0)[:2]
    assert sorted((first - 19_980) // 10) == [0, 1]


def test_identical_cells_have_sketches():
    assert not Basis.of(np.ones((3, 2), np.float32), 2)(np.ones((1, 2), np.float32)).any()
