import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from celltally.statistics.dose_response import Curve, NoCurveError, fit_curve
from tests.trials.dose_curves import DOSES, coverage


def fit(shares, doses=DOSES, replicates=0, variance=0.0, shared=0.0):
    *columns, shared = np.broadcast_arrays(
        np.array(doses, float), shares, replicates, variance, shared
    )
    return fit_curve(*columns, shared[:, None])


def curve(ec50, slope=1.5, start=0.1, end=0.8):
    return Curve(ec50, 0, 0, slope, start, end).at(DOSES)


@given(st.floats(1, 10), st.floats(1, 3), st.booleans(), st.sampled_from([1e-9, 1, 1e3]))
def test_a_clean_curve_is_recovered_rising_or_falling_in_any_unit(ec50, slope, rising, unit):
    start, end = (0.1, 0.8) if rising else (0.8, 0.1)
    found = fit(curve(ec50, slope, start, end), DOSES * unit)
    assert (found.ec50 / unit, found.slope, found.start, found.end) == pytest.approx(
        (ec50, slope, start, end), rel=1e-3
    )
    assert found.low <= found.ec50 <= found.high


def test_a_step_leaves_the_ec50_anywhere_between_its_two_doses():
    found = fit(
        [0.11, 0.09, 0.1, 0.12, 0.08, 0.81, 0.79, 0.82, 0.8],
        [0, 0.01, 0.03, 0.1, 1, 10, 30, 100, 300],
    )
    assert 0.9 < found.low < 2 and 5 < found.high < 11


@pytest.mark.parametrize(
    ("shares", "reason"),
    [
        (curve(100), "no plateau at the highest"),
        (curve(0.1, slope=1), "below the lowest dose"),
        ([0.3] * 10, "same at every dose"),
        ([0.3, 0.32, 0.29, 0.31, 0.28, 0.3, 0.33, 0.29, 0.3, 0.31], "no steady effect"),
        ([0.1, 0.1, 0.2, 0.5, 0.8, 0.8, 0.5, 0.2, 0.1, 0.1], "no steady effect"),
    ],
)
def test_data_that_give_no_ec50_are_declined_with_the_reason(shares, reason):
    with pytest.raises(NoCurveError, match=reason):
        fit(shares)


def test_a_rise_that_falls_again_is_declined_however_many_replicates_show_it():
    with pytest.raises(NoCurveError, match="one rising or falling"):
        fit([0.1, 0.1, 0.1, 0.4, 0.8, 0.8, 0.8, 0.6, 0.4, 0.3] * 4, np.tile(DOSES, 4))


def test_the_models_error_widens_the_interval_unless_it_moves_all_shares_alike():
    shares, later = curve(4), curve(4.2)
    exact, lifted = fit(shares), fit(shares, shared=0.05)
    assert (lifted.low, lifted.high) == pytest.approx((exact.low, exact.high))
    assert fit(shares, shared=later - shares).high == pytest.approx(4 * 1.05**1.96, rel=0.02)
    assert fit(shares, variance=0.05**2).high > 1.2 * exact.high


def test_replicates_that_all_step_between_the_same_doses_keep_the_ec50_near_them():
    doses = np.tile([0, 0.01, 0.1, 1, 10, 100, 1000], 3)
    shares = np.where(doses > 1, 0.8, 0.1) + np.random.default_rng(0).normal(0, 0.01, 21)
    found = fit(shares, doses, np.repeat([1, 2, 3], 7))
    assert 0.5 < found.low < found.high < 20


def test_four_doses_are_too_few():
    with pytest.raises(NoCurveError, match="at least 5 doses"):
        fit([0.1, 0.2, 0.7, 0.8] * 3, [0, 1, 10, 100] * 3)


@given(st.lists(st.sampled_from([0, 1, 0.5]) | st.floats(0, 1), min_size=10, max_size=10))
def test_any_shares_give_finite_numbers_or_a_reason(shares):
    try:
        found = fit(shares)
    except NoCurveError:
        return
    assert 0 < found.low <= found.ec50 <= found.high < np.inf


@pytest.mark.parametrize(("replicates", "drift"), [(1, 0), (3, 0.4)])
def test_the_interval_holds_the_true_ec50(replicates, drift):
    fitted, held, _ = coverage(200, replicates, drift=drift)
    assert fitted > 0.8 and held >= 0.91
