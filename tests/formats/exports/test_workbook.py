from io import BytesIO

import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st
from openpyxl import load_workbook
from openpyxl.utils.escape import unescape

from celltally.formats.exports import workbook
from celltally.formats.tables.csv_text import Table


def reopened(*rows):
    pieces = workbook.workbook([("Wells", Table(["=name"], rows))])
    return load_workbook(BytesIO(b"".join(pieces)))


@given(st.text(st.characters(exclude_categories=["C"]), min_size=1))
@example("=1+1")
@example("#N/A")
@example("007")
@example("<r>a</r>")
@example("tile_x0041_y0002.tif")
def test_text_stays_text(text):
    (header,), (cell,) = reopened([text])["Wells"].rows
    assert (header.data_type, cell.data_type, unescape(cell.value)) == ("s", "s", text)


def test_what_excel_cannot_hold_does_not_spoil_the_file():
    sheet = reopened(["a\x00\x1b\ud800\uffffb", -1.5, None, float("inf")])["Wells"]
    assert list(sheet.values)[1] == ("a\ufffd\ufffd\ufffd\ufffdb", -1.5, None, "inf")


def test_a_long_table_goes_on_in_further_sheets(monkeypatch):
    monkeypatch.setattr(workbook, "SHEET_ROWS", 3)
    assert {s.title: [row[0] for row in s.values] for s in reopened([1], [2], [3], [4])} == {
        "Wells": ["=name", 1, 2],
        "Wells 2": ["=name", 3, 4],
    }


def test_values_keep_their_kinds_and_columns():
    row = (True, 0, 0.1, np.float32(0.5), np.int64(7), " <a> & b\n", *range(60))
    sheet = reopened(row, ["=1"])["Wells"]
    assert list(sheet.values)[1] == row
    assert (sheet["A1"].font.b, sheet["A3"].quotePrefix, sheet.freeze_panes) == (True, True, "B2")
