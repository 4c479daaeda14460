"""Read a table that may not fit in memory: find its header, and give its rows as they come."""

import csv
import gzip
import re
import zlib
from collections import Counter
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from itertools import chain, islice, takewhile, zip_longest
from pathlib import Path
from typing import BinaryIO

from celltally import limits
from celltally.errors import InputError, TooLargeError
from celltally.formats.opening import opened
from celltally.formats.tables import parquet, table_files
from celltally.formats.tables.numbers import marks_of
from celltally.formats.tables.table_files import OPENING_ROWS, Row
from celltally.formats.tables.text import NOT_TEXT, text_stream

Line = tuple[int, list[str]]  # its number, and its cells as they were written
LONGEST_LINE = 2**22


@dataclass(frozen=True)
class LongTable:
    headings: list[str]
    sample: list[Row]  # the first rows, which `lines` gives too
    lines: Iterator[Line]
    separator: str
    remarks: list[int] = field(default_factory=list)  # the lines that held only a remark or units


def is_table(name: str) -> bool:
    return bool(re.search(r"(?i)\.(?:(?:csv|tsv|txt)(?:\.gz)?|xlsx?|parquet)$", name))


@contextmanager
def open_table(path: Path) -> Iterator[LongTable]:
    with opened(path) as file:
        start = file.read(64)
        file.seek(0)
        if start.startswith(parquet.MARK) and b"\0" in start:
            yield _under_header(enumerate(parquet.parquet_rows(file), 1), "")
        elif table_files.is_workbook(start):
            yield _under_header(_workbook(path), "")
        else:
            stream = gzip.GzipFile(fileobj=file) if start.startswith(b"\x1f\x8b") else file
            with closing(_text_lines(stream)) as lines:
                opening = list(islice(lines, OPENING_ROWS))
                separator = table_files.separator_of("".join(opening))
                split = table_files.split_lines(chain(opening, lines), separator)
                yield _under_header(split, separator)


def _workbook(path: Path) -> Iterator[Line]:
    sheets = [list(sheet.rows) for sheet in table_files.read_sheets(path)]
    filled = [rows for rows in sheets if any(len(row.cells) > 1 for row in rows)]
    if len(filled) > 1:
        raise InputError("Several sheets hold a table. Keep one, or save it as CSV.")
    width = max((len(row.cells) for rows in filled for row in rows), default=0)
    return ((r.line, r.cells + [""] * (width - len(r.cells))) for rows in filled for r in rows)


def _text_lines(stream: BinaryIO | gzip.GzipFile) -> Generator[str, None, None]:
    size = 0
    try:
        with text_stream(stream) as text:
            while line := text.readline(LONGEST_LINE):
                size += max(len(line), 1_000)  # so that endless empty lines reach the limit soon
                if len(line) == LONGEST_LINE or size > limits.FEATURE_TABLE_BYTES:
                    raise _too_large()
                yield line
    except UnicodeError as error:
        raise InputError(NOT_TEXT) from error
    except (EOFError, gzip.BadGzipFile, zlib.error, csv.Error) as error:
        raise InputError("The packed table is damaged or incomplete.") from error


def _too_large() -> TooLargeError:
    return TooLargeError(
        f"The table is too large: the limits are {limits.FEATURE_TABLE_BYTES >> 30} "
        f"GiB, {limits.FEATURE_TABLE_ROWS:,} rows and {LONGEST_LINE >> 20} MiB a line."
    )


def _under_header(lines: Iterator[Line], separator: str) -> LongTable:
    lines = (line for line in lines if any(map(str.strip, line[1])))
    opening = list(islice(lines, OPENING_ROWS))
    rows = [table_files.row_of(*line) for line in opening]
    header = _header(rows)
    headings = _headings(header)
    start, repeats = rows.index(header[-1]) + 1, [row.cells for row in header]
    has_units = not _has_values(rows[start:][:1]) and _has_values(rows[start + 1 :][:1])
    start, remarks = start + has_units, [rows[start].line] if has_units else []
    sample = [table_files.row_of(*line) for line in _cells(iter(opening[start:]), repeats, [])]
    if not sample:
        raise InputError("The table has a header, but no rows.")
    below = _cells(chain(opening[start:], lines), repeats, remarks)
    return LongTable(headings, sample, below, separator, remarks)


def _header(rows: Sequence[Row]) -> list[Row]:
    """One row, or CellProfiler's two: the object's name above each measurement's."""
    if not rows:
        raise InputError("The table is empty.")
    widths = Counter(len(row.cells) for row in rows)
    usual = max(widths, key=lambda width: (width > 1, widths[width], width))
    wide = [r for r in rows if len(r.cells) >= usual - 1 and 2 * sum(map(bool, r.cells)) > usual]
    worded = list(takewhile(lambda row: not _has_values([row]), wide))[:3]
    best = max(reversed(worded or wide[:1]), key=lambda row: len(set(row.cells)), default=None)
    if best is None or not _names_columns(best):
        raise InputError("The table needs a header row that names its columns.")
    above = wide[: wide.index(best)][-1:]
    return [*(row for row in above if _names_objects(row, best)), best]


def _has_values(rows: Sequence[Row]) -> bool:
    return any(marks_of(c) or c.casefold() in ("na", "nan") for row in rows for c in row.cells)


def _names_columns(row: Row) -> bool:
    """Unnamed features are often numbered 0, 1, 2…"""
    numbers = [cell for cell in row.cells if marks_of(cell)]
    counts = (list(map(str, range(first, first + len(numbers)))) for first in (0, 1))
    return 2 * len(numbers) < len(row.cells) or (len(numbers) > 1 and numbers in counts)


def _names_objects(row: Row, header: Row) -> bool:
    return len(set(row.cells)) < len(row.cells) and 2 * len(row.cells) > len(header.cells)


def _headings(header: Sequence[Row]) -> list[str]:
    if len(header[-1].cells) > limits.FEATURE_TABLE_COLUMNS:
        raise TooLargeError(f"A table may have at most {limits.FEATURE_TABLE_COLUMNS:,} columns.")
    parts = zip_longest(*(row.cells for row in header), fillvalue="")
    return [" ".join("_".join(filter(None, names)).split()) for names in parts]


def _cells(lines: Iterator[Line], header: list[list[str]], remarks: list[int]) -> Iterator[Line]:
    """Without remarks, and without the header again, as in files that were joined end to end."""
    width, ends = len(header[-1]), {(len(cells) - 1, cells[-1]) for cells in header}
    for line, cells in lines:
        if width > 2 and cells.count("") == len(cells) - 1:
            if len(re.findall(r"[;,\t]", "".join(cells))) >= width - 1:
                raise InputError(f"Line {line} has other separators than the header.")
            remarks.append(line)
        elif not (
            any(at < len(cells) and cells[at].strip() == last for at, last in ends)
            and table_files.row_of(line, cells).cells in header
        ):
            yield line, cells
