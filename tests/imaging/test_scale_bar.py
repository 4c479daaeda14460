from hypothesis import given
from hypothesis import strategies as st

from celltally.imaging.scale_bar import round_length


@given(st.floats(1e-4, 1e7))
def test_a_bar_is_a_round_length_that_fits_and_is_not_tiny(most):
    length = round_length(most)
    assert most / 2.501 < length < most * 1.001
    assert f"{length:.3e}"[:5] in ("1.000", "2.000", "5.000")
