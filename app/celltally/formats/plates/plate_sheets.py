"""Find the wells on a plate map's sheet, be it a long table or grids, and the text for each."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from celltally import limits
from celltally.errors import InputError, TooLargeError
from celltally.formats.plates import plate_headings
from celltally.formats.tables.table_files import OPENING_ROWS, Row, too_wide
from celltally.formats.wells import PLATES, parse_well, parse_wells, row_number, well_at

_PLATE_TITLE = re.compile(r"(?i)(?:plate|barcode)(?: name| id| barcode)? ?[:=] ?(.+)|plate ?\w*\d")


class Key(NamedTuple):
    """A well, of every plate if `plate` is None; or else the image or folder `place`."""

    plate: str | None = None
    well: str | None = None
    place: str | None = None


class Record(NamedTuple):
    line: int
    key: Key
    values: dict[str, str]  # by heading


@dataclass
class Found:
    records: list[Record] = field(default_factory=list)
    unread: list[Row] = field(default_factory=list)


def find_records(rows: Sequence[Row]) -> Found:
    if any(_grid_spans(row, below) for row, below in pairwise(rows)):
        return _grids(rows)
    for index, row in enumerate(rows[:OPENING_ROWS]):
        if keys := _key_columns(row, rows[index + 1 : index + 6]):
            return _long_table(row, keys, rows[index + 1 :])
    return _bare_grid(rows)


def check_length(wells: int) -> None:
    if wells > limits.PLATE_MAP_ROWS:
        raise TooLargeError(f"A plate map may list at most {limits.PLATE_MAP_ROWS:,} wells.")


def _whole(text: str) -> int | None:
    """A column's number, in whichever number format its cell had."""
    match = re.fullmatch(r"(?i)[0-9]{1,3}(?:[.,][0-9]+)?(?:e\+?0?[01])?", text.strip("\"' "))
    number = float(match[0].replace(",", ".")) if match else 0.5
    return int(number) if number.is_integer() else None


def _grid_spans(header: Row, below: Row) -> list[range]:
    """The runs of cells that count upwards, with a row's letter below the cell before them."""
    numbers, spans, start = [*map(_whole, header.cells), None], [], 1
    for index in range(2, len(numbers)):
        before = numbers[index - 1]
        if before is None or numbers[index] != before + 1:
            spans.append(range(start, index))
            start = index
    return [
        span
        for span in spans
        if len(span) > 1
        and row_number(below.cell(span.start - 1))
        and not row_number(header.cell(span.start - 1))
    ]


def _grids(rows: Sequence[Row]) -> Found:
    found, header, title, plate = Found(), rows[0], "", None
    grids: dict[range, tuple[str | None, str]] = {}
    for row, below in zip(rows, [*rows[1:], Row(0, [], 0)], strict=True):
        text = " ".join(filter(None, row.cells))
        if spans := _grid_spans(row, below):
            header, title = row, title if grids or plate_headings.meaning_of(title) else ""
            if title and found.unread and found.unread[-1].cells == [title]:
                found.unread.pop()
            grids = {span: _named(row.cell(span.start - 1), title, plate) for span in spans}
            title = ""
        elif any(row_number(row.cell(span.start - 1)) for span in grids):
            found.records += _grid_row(header, row, grids)
            if _beside(row, list(grids)):
                found.unread.append(row._replace(cells=_beside(row, list(grids))))
        elif named := _PLATE_TITLE.fullmatch(text):
            plate = named[1] or named[0]
        else:
            title = "" if text.startswith("#") else text
            if grids and title:
                found.unread.append(row)
    return found


def _named(corner: str, title: str, plate: str | None) -> tuple[str | None, str]:
    """A grid's plate and variable, from its corner or else from the line above it."""
    if named := _PLATE_TITLE.fullmatch(corner):
        plate, corner = named[1] or named[0], ""
    says_nothing = plate_headings.meaning_of(corner) in ("row", "column", "well", "plate")
    if says_nothing or not corner.strip("<>/\\"):
        corner = title or "treatment"
    return plate, corner


def _grid_row(
    header: Row, row: Row, grids: dict[range, tuple[str | None, str]]
) -> Iterator[Record]:
    for span, (plate, variable) in grids.items():
        number = row_number(row.cell(span.start - 1)) or 0
        for index in filter(row.cell, span):
            if (well := well_at(number, _whole(header.cell(index)) or 0)) is None:
                raise InputError(f"Line {row.line}: {row.cell(index)[:60]!r} is in no well.")
            yield Record(row.line, Key(plate, well), {variable: row.cell(index)})


def _beside(row: Row, spans: list[range]) -> list[str]:
    inside = {index for span in spans for index in (span.start - 1, *span)}
    return [cell for index, cell in enumerate(row.cells) if cell and index not in inside]


def _bare_grid(rows: Sequence[Row]) -> Found:
    """A whole plate, copied without its letters and numbers."""
    shape = (rows[-1].line - rows[0].line + 1, max(row.width for row in rows)) if rows else None
    if shape not in PLATES[PLATES.index((8, 12)) :]:
        return Found(unread=list(rows))
    records = [
        Record(row.line, Key(None, well_at(row.line - rows[0].line + 1, column)), {"treatment": x})
        for row in rows
        for column, x in enumerate(row.cells, start=1)
        if x
    ]
    return Found(records)


def _key_columns(header: Row, below: Sequence[Row]) -> dict[str, int]:
    """Where the columns that name the wells lie, if this row is a header."""
    if sum(map(bool, header.cells)) < 2 or any(_is_well_row(header, row) for row in below[:1]):
        return {}
    chosen = plate_headings.choose(header.cells)
    at = {meaning: header.cells.index(heading) for meaning, heading in chosen.items()}
    named = [index for index in range(len(header.cells)) if _holds_wells(index, below)]
    if "well" in at and (at["well"] in named or not {"row", "column"} <= at.keys()):
        wanted = ["well"]
    elif {"row", "column"} <= at.keys():
        wanted = ["row", "column"]
    elif "place" in at:
        return {"place": at["place"]}
    elif named and "treatment" in at:
        at["well"], wanted = named[0], ["well"]
    else:
        return {}
    return {meaning: at[meaning] for meaning in (*wanted, "plate") if meaning in at}


def _holds_wells(column: int, rows: Sequence[Row]) -> bool:
    return 2 * sum(bool(parse_wells(row.cell(column))) for row in rows) > len(rows)


def _is_well_row(row: Row, below: Row) -> bool:
    return bool(parse_well(row.cells[0]) and parse_well(below.cells[0]))


def _long_table(header: Row, keys: dict[str, int], rows: Sequence[Row]) -> Found:
    found, headings = Found(), _value_headings(header, keys, rows)
    for row in rows:
        if row.cells == header.cells or (row.cells[0].startswith("#") and not _keys(row, keys)):
            continue
        if len(row.cells) > header.width:
            raise too_wide(row)
        values = {h: row.cell(i) for i, h in headings.items() if row.cell(i) or header.cell(i)}
        places = _keys(row, keys)
        found.records += [Record(row.line, key, values) for key in places]
        check_length(len(found.records))
        if not places:
            _check_no_well_is_meant(row, keys)
            found.unread.append(row)
    return found


def _value_headings(header: Row, keys: dict[str, int], rows: Sequence[Row]) -> dict[int, str]:
    headings = {
        index: header.cell(index) or f"column {index + 1}"
        for index in range(max(len(row.cells) for row in (header, *rows)))
        if index not in keys.values()
    }
    if twice := [heading for heading, count in Counter(headings.values()).items() if count > 1]:
        raise InputError(f"Line {header.line}: two columns are named {twice[0]}. Keep one.")
    return headings


def _keys(row: Row, keys: dict[str, int]) -> list[Key]:
    if "place" in keys:
        place = row.cell(keys["place"]).replace("\\", "/").removeprefix("./").strip("/")
        return [Key(place=place)] if place and not place.startswith("#") else []
    if "well" in keys:
        wells = parse_wells(row.cell(keys["well"]))
    else:
        letter, column = row.cell(keys["row"]), _whole(row.cell(keys["column"]))
        well = well_at(row_number(letter) or _whole(letter) or 0, column or 0)
        wells = [well] if well else []
    return [Key(row.cell(keys.get("plate")) or None, well) for well in wells]


def _check_no_well_is_meant(row: Row, keys: dict[str, int]) -> None:
    """A total or a note under the table is passed over. A mistyped well is not."""
    text = " ".join(row.cell(keys.get(meaning)) for meaning in ("well", "row", "column")).strip()
    if any(map(str.isdigit, text)) and (len(row.cells) > 1 or len(text) < 8):
        raise InputError(f"Line {row.line}: {text[:60]!r} is not a well. Write it like B02.")
