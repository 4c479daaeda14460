"""Read labels from a table of points: our own, a person's, ImageJ's or QuPath's."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from celltally import limits
from celltally.errors import InputError
from celltally.formats.labels import imagej_names
from celltally.formats.labels.points import (
    DETECTIONS,
    NO_SOURCE,
    NO_STAGE,
    PREDICTED,
    PREDICTED_SOURCES,
    Marks,
    Point,
    Unit,
    is_cell_table,
    tidy,
)
from celltally.formats.tables.numbers import cell_error, marks_of, read_numbers
from celltally.formats.tables.table_files import (
    Row,
    Table,
    find_table,
    heading_key,
    sheets_of,
    too_wide,
)

MICROMETRES = {"μm": 1.0, "um": 1.0, "micron": 1.0, "micrometer": 1.0, "micrometre": 1.0}
MICROMETRES |= {"nm": 0.001, "mm": 1_000.0, "cm": 10_000.0, "inch": 25_400.0, "inche": 25_400.0}
_UNIT = f"px|pixel|{'|'.join(MICROMETRES)}"
_NUMBERED = ("type", "counter", "group")  # ImageJ's, whose values are bare numbers
CLASSES = ("stage", "class", "classification", "phenotype", "classname", "celltype", "category")
_SEVERAL = "that stand for several cells"


def _axis(axis: str) -> list[str]:
    centre = "(?:centroid|center|centre|pos|position|coord|coordinate|location|marker)"
    names = (axis, f"(?:cell)?{centre}{axis}|{axis}{centre}", f"{axis}m")
    plain = [f"(?:{name})(?:(?:{_UNIT})s?)?" for name in names]
    return [*plain, f".*locationcenter{axis}", f".*areashapecenter{axis}"]


REQUIRED = {"x": _axis("x"), "y": _axis("y"), "label": ("label", *CLASSES, "groupname", *_NUMBERED)}
OPTIONAL = {
    "image": ("image", "imagename", "filename", "file", "imagefile(?:name)?", ".*filename.+"),
    "class": (*CLASSES, "groupname", *_NUMBERED),
    "confidence": ("celltallyconfidence",),
    "members": ("numpoints", "numdetections"),
    "measured": ("(?:nucleus|cell)area(?:px|μm)?2?",),
    "area": ("area(?:px|μm)2",),
    **{name: (name,) for name in ("parent", "grandparent", "cell", "source", "objecttype")},
}


def read_point_table(content: bytes) -> Marks:
    """One point for each row that has a label. A bad value stops the reading and is named."""
    table = _as_meant(find_table(sheets_of(content), REQUIRED, OPTIONAL))
    _check_sources(table)
    unit, scale = _unit(table)
    marks, rows = Marks("line", unit=unit), []
    titles = [row.cell(table.columns.get("title")) for row in table.rows]
    named = imagej_names.stages_in([imagej_names.split_label(title)[1] for title in titles])
    for row, roi_stage in zip(table.rows, named, strict=True):
        label = _label(table, row) or roi_stage
        if not is_row(table, row, "x") or (not label and not marks_of(_text(table, row, "x"))):
            continue
        if reason := _why_no_label(table, row, label):
            marks.passed_over[reason] += 1
        else:
            rows.append((row, label))
    places = read_numbers(table, [row for row, _ in rows], ("x", "y"))
    for (row, label), (x, y) in zip(rows, places, strict=True):
        point = _point(table, row, x * scale, y * scale, label)
        marks.points.append(_with_extent(table, row, point))
    return marks


def is_row(table: Table, row: Row, numeric: str) -> bool:
    """False for a remark. A row that was split in the wrong places is refused."""
    if row.cells[0].startswith("#") and not any(map(str.isdigit, _text(table, row, numeric))):
        return False
    if table.separator == "," and len(row.cells) > table.header.width:
        raise too_wide(row)
    if len(row.cells) == 1 and len(re.findall(r"[;,\t]", row.cells[0])) >= table.header.width - 1:
        raise InputError(f"Line {row.line} has other separators than the header, or stray quotes.")
    return True


def stage_in(table: Table, row: Row, column: str) -> str:
    name = tidy(_text(table, row, column))
    if len(name) > limits.NAME_LENGTH:
        fault = f"is too long for a stage: the limit is {limits.NAME_LENGTH} characters."
        raise cell_error(table, row, table.columns[column], fault)
    return name


def _as_meant(table: Table) -> Table:
    """QuPath's `Parent` is the region that a cell lies in. ImageJ's `Label` is the image."""
    columns = dict(table.columns)
    keys = set(map(heading_key, table.header.cells))
    if "objecttype" in keys or {"roi", "name"} <= keys or keys & {"centroidxμm", "centroidxpx"}:
        columns.pop("parent", None)
    if (
        "objecttype" in keys or not {"roi", "name"} <= keys
    ):  # only an older QuPath's shows its kind so
        columns.pop("measured", None)
    if heading_key(table.header.cell(columns["label"])) == "label" and _has_titles(table):
        columns["title"] = columns.pop("label")
        columns |= {"label": columns["class"]} if "class" in columns else {}
    return replace(table, columns=columns)


def _check_sources(table: Table) -> None:
    keys = list(map(heading_key, table.header.cells))
    if is_cell_table(keys) and table.columns.get("label") == keys.index("stage"):
        staged = (row for row in table.rows if _text(table, row, "label"))
        if row := next((row for row in staged if not _text(table, row, "source")), None):
            raise InputError(f"Line {row.line} has no source. {NO_SOURCE}")


def _has_titles(table: Table) -> bool:
    if "image" in table.columns:
        return False
    labels = (_text(table, row, "label") for row in table.rows)
    has_other = "class" in table.columns or not table.header.cells[0]
    is_second = table.columns["label"] <= 1 and has_other and _is_imagejs(table)
    return is_second or any(map(imagej_names.is_title, labels))


def _is_imagejs(table: Table) -> bool:
    """It has row numbers under no heading, or measurements by ImageJ's names for them."""
    cells = [cell.casefold() for cell in table.header.cells]
    own = {"area", "mean", "xm", "slice", "counter", "perim.", "intden"}.intersection(cells)
    is_plain = cells[table.columns["x"]] in ("x", "xm") and "image" not in table.columns
    return is_plain and bool(own or (not cells[0] and "X" in table.header.cells))


def _unit(table: Table) -> tuple[Unit, float]:
    """From the headings, or from a row of units under them."""
    units = {_unit_of(table, axis) for axis in "xy"} - {""}
    if len({MICROMETRES.get(unit) for unit in units}) > 1:
        raise InputError("The columns for x and y have different units.")
    if (unit := min(units, default="")) in MICROMETRES:
        return "µm", MICROMETRES[unit]
    has_both = any(re.match(r"(?i)x ?\(", cell) for cell in table.header.cells)  # Cell Counter's
    return "unstated" if not unit and not has_both and _is_imagejs(table) else "px", 1.0


def _unit_of(table: Table, axis: str) -> str:
    texts = (_text(table, row, axis).casefold() for row in (table.header, *table.rows[:1]))
    found = (re.search(rf"({_UNIT})s?\W*$", text) for text in texts)
    unit = next((match[1] for match in found if match), "")
    heading = _text(table, table.header, axis)
    if not unit and re.search(r"[(\[][^()\[\]]{0,3}m[)\]]$", heading):
        raise InputError(f"The unit of “{heading[:60]}” is not known. Write (px) or (um).")
    return unit


def _label(table: Table, row: Row) -> str:
    label = stage_in(table, row, "label")
    kind = heading_key(table.header.cell(table.columns.get("label")))
    if kind in _NUMBERED and label.isdecimal():
        return "" if (kind, label) == ("group", "0") else f"{kind.capitalize()} {label}"
    return "" if (kind, label) == ("groupname", "null") else label


def _why_no_label(table: Table, row: Row, label: str) -> str | None:
    if (
        _text(table, row, "source").casefold() in PREDICTED_SOURCES
        or marks_of(_text(table, row, "confidence"))
        or imagej_names.is_prediction(_text(table, row, "title"))
    ):
        return PREDICTED
    if not label:
        return NO_STAGE
    members = _text(table, row, "members")
    return _SEVERAL if marks_of(members) and not re.fullmatch("[01](.0+)?", members) else None


def _point(table: Table, row: Row, x: float, y: float, label: str) -> Point:
    image = _text(table, row, "image") or imagej_names.split_label(_text(table, row, "title"))[0]
    if not image and "image" in table.columns:
        raise cell_error(table, row, table.columns["image"], "is empty: the label needs an image.")
    parent, grandparent = (stage_in(table, row, name) or None for name in ("parent", "grandparent"))
    cell = _text(table, row, "cell")
    point = Point(row.line, image.replace("\\", "/"), x, y, label, parent, cell, grandparent)
    return replace(point, detected=True) if _is_detection(table, row) else point


def _is_detection(table: Table, row: Row) -> bool:
    """A column of another name than QuPath's was added by a person."""
    if "measured" in table.columns or _text(table, row, "objecttype").casefold() in DETECTIONS:
        heading = heading_key(table.header.cell(table.columns.get("label")))
        return heading in ("class", "classification")
    return False


def _with_extent(table: Table, row: Row, point: Point) -> Point:
    """A region's centre would label whichever cell lies there, so it gets a square of its area."""
    is_drawn = _text(table, row, "objecttype").casefold() in ("", "annotation")
    if not (is_drawn and marks_of(_text(table, row, "area"))):
        return point
    ((area, *_),) = read_numbers(table, [row], ("area", "x", "y"))
    corners: Sequence[tuple[int, int]] = ((-1, -1), (1, -1), (1, 1), (-1, 1))
    square = np.array(corners) * math.sqrt(abs(area)) / 2 + (point.x, point.y)
    return replace(point, outline=(square,)) if area else point


def _text(table: Table, row: Row, column: str) -> str:
    return row.cell(table.columns.get(column))
