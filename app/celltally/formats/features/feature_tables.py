"""Read a table with a row per cell. Its numbers go to a file, so that memory stays flat."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from celltally import limits
from celltally.errors import InputError, TooLargeError
from celltally.formats.features.column_roles import Column, Role, assign_roles, same_name
from celltally.formats.features.number_columns import NumberColumns, Tally
from celltally.formats.features.row_facts import Place, RowFacts
from celltally.formats.labels.points import Point
from celltally.formats.plates.plate_maps import listed
from celltally.formats.tables.long_tables import Line, LongTable, open_table
from celltally.formats.tables.numbers import marks_of
from celltally.formats.tables.table_files import STRAY_COMMA

VALUES_AT_ONCE = 120_000
FARTHEST = 1e12  # a position beyond this is none


@dataclass(frozen=True)
class FeatureTable:
    features: list[str]
    written: list[int]  # where each feature is in a row of the file of numbers
    width: int  # of those rows
    places: list[Place]
    labels: list[Point]  # the distinct ones, with the line on which each is first given
    place_of: NDArray[np.int32]  # these four by row
    label_of: NDArray[np.int32]  # -1 for none
    ids: NDArray[np.bytes_]
    positions: NDArray[np.float64]  # x and y; with none given, the row's number and 0
    notes: list[str]


def read_feature_table(
    path: Path, picks: Mapping[str, Role], expected: Sequence[str], out: BinaryIO
) -> FeatureTable:
    """Writes rows of 32-bit floats to `out`. `expected` are the project's features so far."""
    with open_table(path) as table:
        columns = _with_expected(assign_roles(table, picks), expected)
        numeric = [column for column in columns if column.role in ("feature", "x", "y")]
        numbers = NumberColumns([column.name for column in numeric], table.separator)
        facts, parts = RowFacts(columns), []
        axes = [i for axis in "xy" for i, column in enumerate(numeric) if column.role == axis]
        for lines, cells in _pieces(table, columns):
            values = numbers.read(lines, [cells[column.index] for column in numeric])
            out.write(values.T.astype(np.float32).tobytes())
            parts.append([*facts.read(lines, cells), values[axes].T])
    place_of, label_of, ids, given = map(np.concatenate, zip(*parts, strict=True))
    tallies = dict(zip(numeric, numbers.tallies, strict=True))
    columns = [_judged(column, tallies.get(column)) for column in columns]
    features = _in_order([column for column in columns if column.role == "feature"], expected)
    gaps = sum(len(ids) - tallies[column].numbers for column in features)
    slots = {column: slot for slot, column in enumerate(numeric)}
    return FeatureTable(
        list(expected) or [column.name for column in features],
        [slots[column] for column in features],
        len(numeric),
        facts.places(table.separator),
        facts.labels,
        *(place_of, label_of, ids, _positions(given)),
        notes=list(_notes(columns, gaps, table.remarks)),
    )


def preview(path: Path, picks: Mapping[str, Role]) -> list[tuple[Column, list[str]]]:
    """Each column's role as the first rows show it, with some of its values."""
    with open_table(path) as table:
        columns = assign_roles(table, picks)
    cells = [[row.cell(column.index) for row in table.sample] for column in columns]
    numbers = NumberColumns([column.name for column in columns], table.separator)
    numbers.read([row.line for row in table.sample], cells)
    return [
        (_left_out(column, tally), list(dict.fromkeys(filter(None, texts)))[:3])
        for column, tally, texts in zip(columns, numbers.tallies, cells, strict=True)
    ]


def _with_expected(columns: Sequence[Column], expected: Collection[str]) -> list[Column]:
    """What is a feature of the project is one here too, however few or regular its values."""
    names = set(map(same_name, expected))
    return [
        replace(column, role="feature", reason="", picked=True)
        if same_name(column.name) in names and not column.picked
        else column
        for column in columns
    ]


def _pieces(
    table: LongTable, columns: Sequence[Column]
) -> Iterator[tuple[list[int], list[Sequence[str]]]]:
    """Some lines' numbers, and their cells by column."""
    width, rows = len(columns), 0
    measured = (c.index for c in reversed(columns) if c.role == "feature")
    last = next((i for i in measured if any(marks_of(r.cell(i)) for r in table.sample)), 0)
    while piece := list(islice(table.lines, 1 + VALUES_AT_ONCE // width)):
        rows += len(piece)
        if rows > limits.FEATURE_TABLE_ROWS or rows * width > limits.FEATURE_TABLE_VALUES:
            raise TooLargeError(
                f"A table may have at most {limits.FEATURE_TABLE_ROWS:,} rows and "
                f"{limits.FEATURE_TABLE_VALUES:,} values. Import it in parts."
            )
        fitted = (_fitted(line, width, last + 1) for line in piece)
        yield [line for line, _ in piece], list(zip(*fitted, strict=True))


def _fitted(row: Line, width: int, least: int) -> list[str]:
    line, cells = row
    if len(cells) == width:
        return cells
    if len(cells) < least or any(map(str.strip, cells[width:])):
        raise InputError(
            f"Line {line} has {len(cells):,} values, but the header has {width:,} columns. "
            + (STRAY_COMMA if len(cells) > width else "Is it cut short?")
        )
    return cells[:width] + [""] * (width - len(cells))


def _left_out(column: Column, tally: Tally) -> Column:
    reasons = {
        "text": tally.texts > tally.numbers,
        "empty": tally.numbers == 0,
        "they count the rows": tally.counts_rows,
    }
    reason = next((reason for reason, holds in reasons.items() if holds), None)
    if reason and column.role == "feature" and not column.picked:
        return replace(column, role="ignore", reason=reason)
    return column


def _judged(column: Column, tally: Tally | None) -> Column:
    if tally and (column := _left_out(column, tally)).role != "ignore" and tally.fault:
        raise tally.fault
    return column


def _in_order(features: Sequence[Column], expected: Sequence[str]) -> Sequence[Column]:
    if not features:
        raise InputError(
            "It has no features: columns of numbers that are not identifiers, positions or "
            "metadata. A table of labelled points, or a plate map, has an option of its own."
        )
    own, wanted = {same_name(c.name): c for c in features}, {same_name(n): n for n in expected}
    lacking = [name for key, name in wanted.items() if key not in own]
    further = [column.name for key, column in own.items() if key not in wanted]
    if expected and (lacking or further):
        faults = {"It lacks": lacking, "The project lacks": further}
        told = " ".join(f"{who} {listed(names)}." for who, names in faults.items() if names)
        raise InputError(f"Its features are not the project's. {told} Use another project.")
    return [own[key] for key in wanted] or features


def _positions(given: NDArray[Any]) -> NDArray[np.float64]:
    """Labels are exported by position, so a row without one gets one of its own."""
    positions = np.stack([np.arange(1.0, len(given) + 1), np.zeros(len(given))], axis=1)
    if given.size:
        known = (np.abs(given) < FARTHEST).all(axis=1)
        positions[known] = given[known]
    return positions


def _notes(columns: Sequence[Column], gaps: int, remarks: Sequence[int]) -> Iterator[str]:
    used = [f"{c.role}: {c.name}" for c in columns if c.role not in ("feature", "ignore")]
    count = sum(column.role == "feature" for column in columns)
    yield f"Features: {count:,}." + f" Columns for {'; '.join(used)}." * bool(used)
    left_out = defaultdict(list)
    for column in columns:
        left_out[column.reason].append(column.name)
    for reason, names in left_out.items():
        if reason:
            yield f"Left out ({reason}): {listed(names, 100)}."
    if gaps:
        yield f"Missing values: {gaps:,}."
    if remarks:
        yield f"Lines taken for remarks or units, not cells: {listed(map(str, remarks))}."
