"""Read CellProfiler Analyst's training sets, which name cells by image and object number."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from celltally.errors import InputError
from celltally.formats.labels.point_tables import CLASSES, OPTIONAL, REQUIRED, is_row, stage_in
from celltally.formats.labels.points import NOWHERE, Point, tidy
from celltally.formats.tables.numbers import cell_error, marks_of, read_numbers, value_of
from celltally.formats.tables.table_files import (
    NoHeaderError,
    Row,
    Table,
    find_table,
    heading_key,
    sheets_of,
)

KEYS = {
    "ImageNumber": ("imagenumber", "imageimagenumber"),
    "ObjectNumber": ("objectnumber", ".*numberobjectnumber"),
}
TABLE_NUMBER = {"TableNumber": ("tablenumber",)}
PLACE = {axis: (f".*locationcenter{axis}", f".*areashapecenter{axis}") for axis in "xy"}
LABEL = {"Class": ("class", "label", *CLASSES)}
_OWN_PLACE = {"file": OPTIONAL["image"], "position": REQUIRED["x"]}
_ENTRY = re.compile(r"(\S+)((?:[ \t]+-?\d{1,40}(?:\.\d*)?){2,5})")


class TrainingSet(NamedTuple):
    points: list[Point]  # with no image yet, and perhaps no position
    tables: list[str]  # each one's TableNumber, or empty
    objects: str = ""  # which, if the heading of their numbers says so
    unlabelled: int = 0


def is_old_training_set(text: str) -> bool:
    entries = _entries(text[:65_536])
    return bool(entries and _ENTRY.fullmatch(entries[0][1]) and not _is_numbers(entries[0][1]))


def _is_numbers(line: str) -> bool:
    """A row of a table with no header. Analyst itself separates with spaces."""
    return "\t" in line and line[0].isdigit()


def read_old_training_set(text: str) -> TrainingSet:
    """Lines of `class [table] image object [x y]`. Its remarks hold a pickle, which is not read."""
    found = TrainingSet([], [])
    for line, entry in _entries(text):
        if not (match := _ENTRY.fullmatch(entry)):
            raise InputError(f"Line {line} is not a class with an image's and an object's number.")
        numbers = match[2].split()
        found.tables.append(numbers.pop(0) if len(numbers) % 2 else "")
        image, object_, x, y = [*map(float, numbers), NOWHERE, NOWHERE][:4]
        found.points.append(Point(line, "", x, y, tidy(match[1]), key=(int(image), int(object_))))
    return found


def read_training_table(content: bytes) -> TrainingSet:
    table = find_table(sheets_of(content), KEYS | LABEL, TABLE_NUMBER | PLACE | _OWN_PLACE)
    if _OWN_PLACE.keys() <= table.columns.keys():
        raise NoHeaderError("It is a table of points, and needs no other.")
    rows = [row for row in table.rows if is_row(table, row, "ObjectNumber")]
    labelled = [row for row in rows if stage_in(table, row, "Class")]
    keys = keys_of(table, labelled)
    points = [
        Point(row.line, "", x, y, stage_in(table, row, "Class"), key=key[1:])
        for row, key, (x, y) in zip(labelled, keys, places_of(table, labelled), strict=True)
    ]
    objects = heading_key(table.header.cell(table.columns["ObjectNumber"]))
    objects = re.sub("(number)?objectnumber$", "", objects)
    return TrainingSet(points, [key[0] for key in keys], objects, len(rows) - len(labelled))


def keys_of(table: Table, rows: Sequence[Row]) -> list[tuple[str, int, int]]:
    part = table.columns.get("TableNumber")
    return [
        (row.cell(part), whole(table, row, "ImageNumber"), whole(table, row, "ObjectNumber"))
        for row in rows
    ]


def whole(table: Table, row: Row, column: str) -> int:
    """As it has no decimals, `1,200` and `1.200` are both twelve hundred."""
    text = row.cell(table.columns[column])
    values = [value_of(text, mark) for mark in marks_of(text)]
    if len(set(values)) > 1 and min(values).is_integer():  # 2.000 could be either
        values = [min(values) if _has_zeros_throughout(table, column) else max(values)]
    if not values or not max(values).is_integer():
        raise cell_error(table, row, table.columns[column], "is not a whole number.")
    return int(max(values))


def _has_zeros_throughout(table: Table, column: str) -> bool:
    texts = (row.cell(table.columns[column]) for row in table.rows[:100])
    return all(text.endswith("000") for text in texts if marks_of(text))


def places_of(table: Table, rows: Sequence[Row]) -> list[list[float]]:
    """NOWHERE for an object that CellProfiler could not measure."""
    columns = [table.columns.get(axis) for axis in PLACE]
    placed = [r for r in rows if all(any(map(str.isdigit, r.cell(c))) for c in columns)]
    numbers = read_numbers(table, placed, list(PLACE)) if placed else []
    by_line = {row.line: place for row, place in zip(placed, numbers, strict=True)}
    return [by_line.get(row.line, [NOWHERE, NOWHERE]) for row in rows]


def _entries(text: str) -> list[tuple[int, str]]:
    lines = enumerate(map(str.strip, text.splitlines()), 1)
    return [(number, line) for number, line in lines if not re.match(r"$|#|label\s", line)]
