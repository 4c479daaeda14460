import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from celltally.statistics.comparisons import holm, margins, p_values, paired, welch
from celltally.statistics.z_prime import z_prime


@given(st.integers(0, 999), st.integers(2, 8), st.integers(2, 8))
def test_with_no_model_error_these_are_the_t_tests(seed, count, others):
    a, b, c = (
        np.random.default_rng([seed, i]).random(n) for i, n in enumerate((count, count, others))
    )
    both = [
        (paired(a, b), stats.ttest_rel(a, b)),
        (welch(a, c), stats.ttest_ind(a, c, equal_var=False)),
    ]
    for ours, theirs in both:
        effect, *rest = np.array([[ours.effect], [ours.error], [ours.freedom], [0]])
        assert p_values(effect, *rest) == pytest.approx(theirs.pvalue)
        assert effect + margins(*rest) == pytest.approx(theirs.confidence_interval().high)


@given(st.floats(1e-6, 0.3), st.floats(1, 30), st.floats(0, 0.3))
def test_an_interval_that_just_reaches_zero_has_p_of_five_percent(error, freedom, model_error):
    spread = np.array([[error], [freedom], [model_error]])
    assert p_values(margins(*spread), *spread) == pytest.approx(0.05)
    assert p_values(np.zeros(1), *spread) == pytest.approx(1)


def test_replicates_that_agree_by_luck_are_not_rewarded():
    """The model's error in a difference grows with the difference."""
    changes = np.random.default_rng(0).normal(0, 0.02, (20_000, 3))
    effects, errors = changes.mean(axis=1), stats.sem(changes, axis=1)
    p = p_values(effects, errors, np.full(len(effects), 2.0), 0.2 * np.abs(effects))
    assert 0.03 < np.mean(p < 0.05) <= 0.05


def test_holm_steps_down_and_keeps_the_order():
    assert holm(np.array([0.04, 0.01, 0.03, 0.6])) == pytest.approx([0.09, 0.04, 0.09, 0.6])
    assert holm(np.array([0.7, 0.6])).tolist() == [1, 1]


def test_z_prime_is_the_same_for_a_rise_and_a_fall():
    high, low = [0.88, 0.9, 0.92], [0.09, 0.1, 0.11]
    assert z_prime(high, low) == z_prime(low, high) == pytest.approx(1 - 3 * 0.03 / 0.8)
    assert z_prime(low, low) is None
