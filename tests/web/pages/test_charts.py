from hypothesis import given
from hypothesis import strategies as st

from celltally.web.pages.charts import Plot, count_axis, share_axis


@given(st.integers(0, 10**7), st.lists(st.floats(0, 1), min_size=1))
def test_every_value_lies_inside_the_frame(count, shares):
    plot = Plot(count_axis("", count), share_axis("", shares))
    assert plot.left == plot.x(0) <= plot.x(count) <= plot.right
    assert all(plot.top == plot.y(1) <= plot.y(share) <= plot.bottom for share in shares)
    assert all(2 <= len(axis.ticks) <= 7 for axis in (plot.across, plot.up))


def test_ticks_are_round():
    counts, shares = count_axis("", 1_730), share_axis("", [0.53, 0.9])
    assert list(map(counts.write, counts.ticks)) == ["0", "500", "1,000", "1,500", "2,000"]
    assert list(map(shares.write, shares.ticks)) == ["50%", "60%", "70%", "80%", "90%", "100%"]
