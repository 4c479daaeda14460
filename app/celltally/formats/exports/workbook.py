"""Write an Excel workbook in which people's text stays text."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import chain, count, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from celltally.formats.tables.csv_text import Table, as_text
from celltally.formats.xml_text import writable

SHEET_ROWS = 1_048_576  # Excel's limit, with the header
PIECE_BYTES = 2**20

Rows = Iterator[Sequence[Any]]


def workbook(tables: Iterable[tuple[str, Table]]) -> Iterator[bytes]:
    """A sheet for each title and table. One that is too long goes on in `Title 2`, and so forth."""
    from xlsxwriter import Workbook

    with TemporaryDirectory() as scratch:
        path = Path(scratch, "workbook.xlsx")
        with Workbook(path, {"constant_memory": True, "tmpdir": scratch}) as book:
            for title, columns, rows in _sheets(tables):
                _add_sheet(book, title, columns, rows)
        with path.open("rb") as file:
            yield from iter(partial(file.read, PIECE_BYTES), b"")


def _sheets(tables: Iterable[tuple[str, Table]]) -> Iterator[tuple[str, Sequence[str], Rows]]:
    for title, table in tables:
        rows, numbers = iter(table.rows), count(2)
        yield title, table.columns, islice(rows, SHEET_ROWS - 1)
        for row in rows:
            further = chain([row], islice(rows, SHEET_ROWS - 2))
            yield f"{title} {next(numbers)}", table.columns, further


def _add_sheet(book: Any, title: str, columns: Sequence[str], rows: Rows) -> None:
    sheet, bold = book.add_worksheet(title), book.add_format({"bold": True})
    quoted = book.add_format({"quote_prefix": True})  # it stays text when someone edits it, too
    sheet.freeze_panes(1, 1)
    for at, name in enumerate(columns):
        sheet.set_column(at, at, max(len(name) + 3, 24 if at < 2 else 11))
        sheet.write_string(0, at, writable(name), bold)
    for number, row in enumerate(rows, 1):
        for at, value in enumerate(row):
            if value is None or value == "":
                continue
            if isinstance(value, bool):
                sheet.write_boolean(number, at, value)
            elif isinstance(value, str) or not math.isfinite(value):  # Excel has no infinity
                text, looks_like_a_formula = _text(str(value))
                sheet.write_string(number, at, text, quoted if looks_like_a_formula else None)
            else:
                sheet.write_number(number, at, value)


@lru_cache(4_096)  # the same few names fill every row
def _text(value: str) -> tuple[str, bool]:
    text = writable(value)
    return text, as_text(text) != text
