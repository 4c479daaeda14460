import pytest
from hypothesis import given
from hypothesis import strategies as st

from celltally.web.pages.paging import page_of
from celltally.web.pages.wording import percent


@pytest.mark.parametrize(
    ("fraction", "text"),
    [
        (None, "–"),
        (0, "0.0%"),
        (1e-5, "<0.1%"),
        (0.256, "25.6%"),
        (0.9999, ">99.9%"),
        (1, "100.0%"),
    ],
)
def test_a_few_cells_are_never_rounded_away(fraction, text):
    assert percent(fraction) == text


@given(st.integers(0, 200), st.integers(1, 30), st.integers())
def test_pages_hold_every_item_once_and_any_number_finds_one(total, size, wanted):
    items, page = list(range(total)), page_of(total, wanted, size)
    pages = [items[page_of(total, n, size).items] for n in range(1, page.last + 1)]
    assert [item for each in pages for item in each] == items
    assert items[page.items] or not total
