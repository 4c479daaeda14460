"""Write an Excel workbook in which people's text stays text."""

import math
import re
from collections.abc import Mapping, Sequence
from io import BytesIO
from typing import Any

from celltally.formats.tables.csv_text import Table, as_text
from celltally.formats.xml_text import writable

SHEET_ROWS = 1_048_576  # Excel's limit, with the header
_ESCAPE = re.compile(r"_(?=x[0-9A-Fa-f]{4}_)")  # Excel would read `tile_x0041_` as `tileA`


def workbook(tables: Mapping[str, Table]) -> bytes:
    """A sheet for each table. One that is too long goes on in `Title 2`, and so forth."""
    from openpyxl import Workbook

    book, file = Workbook(write_only=True), BytesIO()
    book.properties.creator = "celltally"
    for title, table in tables.items():
        sheet = _new_sheet(book, title, table.columns)
        for number, row in enumerate(table.rows):
            full, place = divmod(number, SHEET_ROWS - 1)
            if full and not place:
                sheet = _new_sheet(book, f"{title} {full + 1}", table.columns)
            sheet.append([_entry(sheet, value) for value in row])
    book.save(file)
    return file.getvalue()


def _new_sheet(book: Any, title: str, columns: Sequence[str]) -> Any:
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter

    sheet = book.create_sheet(title)
    sheet.freeze_panes = "B2"
    header = [_text(sheet, name) for name in columns]
    for number, (cell, name) in enumerate(zip(header, columns, strict=True), 1):
        cell.font = Font(name="Calibri", size=11, bold=True)
        width = max(len(name) + 3, 24 if number <= 2 else 11)
        sheet.column_dimensions[get_column_letter(number)].width = width
    sheet.append(header)
    return sheet


def _text(sheet: Any, value: str) -> Any:
    from openpyxl.cell import WriteOnlyCell

    cell = WriteOnlyCell(sheet, _ESCAPE.sub("_x005F_", writable(value)))
    cell.data_type = "s"  # openpyxl takes `=1+1` for a formula, and `#N/A` for an error
    if as_text(value) != value:
        cell.quotePrefix = True  # it stays text when someone edits it, too
    return cell


def _entry(sheet: Any, value: object) -> object:
    if isinstance(value, str):
        return _text(sheet, value) if value else None
    # Excel has no infinity.
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value
