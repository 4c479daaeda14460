"""Read a table's numbers, with a decimal point or a decimal comma."""

import math
import re
from collections.abc import Iterable, Sequence

from celltally.errors import InputError
from celltally.formats.tables.table_files import Row, Table


def _spelling(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(?:[1-9]\d{{0,2}}(?:[{thousands} '’\xa0\u202f]\d{{3}})+|\d*)"
    return re.compile(rf"[-+−]?(?=[{decimal}]?\d){whole}(?:[{decimal}]\d*)?(?:[eE][-+]?\d+)?")


SPELLINGS = {".": _spelling(".", ","), ",": _spelling(",", ".")}
_GROUPING = {" ": None, "'": None, "’": None, "\xa0": None, "\u202f": None, "−": "-"}
_PLAIN = {
    ".": str.maketrans({**_GROUPING, ",": None}),
    ",": str.maketrans({**_GROUPING, ".": None, ",": "."}),
}
# Where no value settles it, the separator tells which mark the file's writer would use.
USUAL_MARK = {",": ".", "\t": ".", "": ".", ";": ","}
AMBIGUOUS = "may be a decimal or thousands. Save the table without thousands separators."


def read_numbers(table: Table, rows: Sequence[Row], names: Sequence[str]) -> list[list[float]]:
    """The named columns, row by row. The other values show whether `1,234` is a decimal."""
    columns = [table.columns[name] for name in names]
    shown = _marks_shown(row.cell(column) for row in rows for column in columns)
    return [[_number(table, row, column, shown) for column in columns] for row in rows]


def cell_error(table: Table, row: Row, column: int, fault: str) -> InputError:
    place = f"Line {row.line}, column {table.header.cell(column)}"
    return InputError(f"{place}: {row.cell(column)[:60]!r} {fault}")


def value_of(text: str, mark: str) -> float:
    return float(text.translate(_PLAIN[mark]))


def marks_of(text: str) -> list[str]:
    """The decimal marks with which this is a number."""
    return [mark for mark, spelling in SPELLINGS.items() if spelling.fullmatch(text)]


def _marks_shown(texts: Iterable[str]) -> set[str]:
    return {marks[0] for marks in map(marks_of, texts) if len(marks) == 1}


def _number(table: Table, row: Row, column: int, shown: set[str]) -> float:
    text = row.cell(column)
    readings = {mark: value_of(text, mark) for mark in marks_of(text)}
    values = set(readings.values())
    if not values or not all(map(math.isfinite, values)):
        raise cell_error(table, row, column, "is not a number.")
    if len(values) == 1:
        return values.pop()
    if len(shown) == 1:
        return readings[next(iter(shown))]
    if not shown and USUAL_MARK[table.separator] in text:
        return readings[USUAL_MARK[table.separator]]
    raise cell_error(table, row, column, AMBIGUOUS)
