"""Read labels from a table of points: `image,x,y,label` and optionally `parent`."""

import re
import unicodedata
from dataclasses import dataclass, field
from pathlib import Path

from celltally import limits
from celltally.errors import InputError
from celltally.formats.numbers import cell_error, read_numbers
from celltally.formats.tables import Row, Table, read_table

REQUIRED = {
    "image": ("image", "imagename", "filename", "file"),
    "x": ("x",),
    "y": ("y",),
    "label": ("label", "stage"),
}
OPTIONAL = {"parent": ("parent",), "cell": ("cell",)}


@dataclass(frozen=True, slots=True)
class Point:
    line: int
    image: str
    x: float
    y: float
    label: str
    parent: str | None = None
    cell: str = field(default="", compare=False)  # tells apart table rows with one position


def read_points(path: Path) -> list[Point]:
    """One point for each row that has a label. A bad value stops the reading and is named."""
    table = read_table(path, REQUIRED, OPTIONAL)
    rows = [row for row in table.rows if _is_label(table, row)]
    places = read_numbers(table, rows, ("x", "y"))
    return [_point(table, row, x, y) for row, (x, y) in zip(rows, places, strict=True)]


def _is_label(table: Table, row: Row) -> bool:
    if row.cells[0].startswith("#") and not any(map(str.isdigit, row.cell(table.columns["x"]))):
        return False
    if table.separator == "," and len(row.cells) > table.header.width:
        raise InputError(
            f"Line {row.line} has more values than the header has columns. "
            "Put quotation marks around any value that holds a comma."
        )
    if len(row.cells) == 1 and len(re.findall(r"[;,\t]", row.cells[0])) >= len(REQUIRED) - 1:
        raise InputError(f"Line {row.line} has other separators than the header, or stray quotes.")
    return bool(row.cell(table.columns["label"]))


def _point(table: Table, row: Row, x: float, y: float) -> Point:
    image = row.cell(table.columns["image"]).replace("\\", "/")
    if not image:
        raise cell_error(table, row, table.columns["image"], "is empty: the label needs an image.")
    label, parent = _stage(table, row, "label"), _stage(table, row, "parent")
    return Point(row.line, image, x, y, label, parent or None, row.cell(table.columns.get("cell")))


def _stage(table: Table, row: Row, column: str) -> str:
    name = unicodedata.normalize("NFC", " ".join(row.cell(table.columns.get(column)).split()))
    if len(name) > limits.NAME_LENGTH:
        fault = f"is too long for a stage: the limit is {limits.NAME_LENGTH} characters."
        raise cell_error(table, row, table.columns[column], fault)
    return name
