import pytest
from hypothesis import given
from hypothesis import strategies as st

from celltally.formats.tables.csv_text import as_text, csv_lines, unguarded


@pytest.mark.parametrize("text", ["=1+1", "+ve", "-ve", "@home", "\t=1", "\r=1"])
def test_a_formula_stays_text(text):
    assert as_text(text) == f"'{text}"


@pytest.mark.parametrize("text", ["G1", "", "a=b", "'quoted'"])
def test_other_text_is_left_alone(text):
    assert as_text(text) == text


@given(st.text("'=+-@\t\ra"))
def test_the_guard_is_undone_exactly(text):
    assert unguarded(as_text(text)) == text


def test_numbers_are_left_alone_and_none_is_empty():
    assert csv_lines([["-ve", -1, -0.5, None, 'a,"b"']]) == '\'-ve,-1,-0.5,,"a,""b"""\r\n'
