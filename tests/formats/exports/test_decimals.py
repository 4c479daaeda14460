import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from celltally.formats.exports.decimals import seven_decimals, two_decimals


@given(st.lists(st.integers(-(10**10), 10**10) | st.integers(-200, 200)))
def test_centres_read_as_python_writes_them(hundredths):
    values = np.array(hundredths, float) / 100
    assert np.add(*two_decimals(values)).tolist() == list(map(str, values.tolist()))


@given(st.lists(st.floats(0, 1, width=32)))
def test_confidences_read_as_python_writes_them(shares):
    written = np.add(*seven_decimals(np.array([*shares, np.nan], np.float32)))
    assert written.tolist() == [*(f"{share:.7f}" for share in shares), ""]
