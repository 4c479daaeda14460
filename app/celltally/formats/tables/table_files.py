"""Turn a table file into rows of text, however a person or a spreadsheet saved it."""

import csv
import gzip
import io
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from celltally import limits
from celltally.errors import InputError, TooLargeError
from celltally.formats.opening import opened
from celltally.formats.tables.csv_text import unguarded
from celltally.formats.tables.text import NOT_TEXT, text_stream

SEPARATORS = "\t;,"
STRAY_COMMA = "Put quotation marks around any value that holds a comma."
OPENING_ROWS = 100  # the header and the separator are looked for in these


class NoHeaderError(InputError):
    """No row names the columns that are needed."""


class Row(NamedTuple):
    line: int  # as an editor or a spreadsheet numbers it
    cells: list[str]  # trimmed, without empty cells at the end
    width: int  # with them

    def cell(self, column: int | None) -> str:
        return self.cells[column] if column is not None and column < len(self.cells) else ""


@dataclass(frozen=True)
class Sheet:
    rows: Iterator[Row]  # without the empty ones
    separator: str  # empty for a workbook
    name: str = ""


@dataclass(frozen=True)
class Table:
    header: Row
    columns: dict[str, int]  # where each column that was asked for lies
    rows: list[Row]
    separator: str


def read_sheets(path: Path) -> list[Sheet]:
    """A text file's one sheet, or a workbook's visible sheets. The content decides which."""
    return sheets_of(content_of(path))


def sheets_of(content: bytes) -> list[Sheet]:
    if content.startswith(b"PK\x03\x04"):
        return _workbook(content)
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError("Old or password-protected Excel files are not read. Save it as .xlsx.")
    text = text_of(content)
    separator = separator_of(text)
    rows = (row_of(*line) for line in split_lines(io.StringIO(text, newline=""), separator))
    return [Sheet((row for row in rows if row.cells), separator)]


def is_workbook(content: bytes) -> bool:
    return content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))


def separator_of(text: str) -> str:
    return max(SEPARATORS, key=lambda candidate: _regularity(text, candidate))


def find_table(
    sheets: Sequence[Sheet],
    required: Mapping[str, Sequence[str]],
    optional: Mapping[str, Sequence[str]],
) -> Table:
    """The rows under the header that has the required columns.

    Each column comes with patterns for its heading, best first, as `heading_key` spells them.
    """
    openings = [(sheet, list(islice(sheet.rows, OPENING_ROWS))) for sheet in sheets]
    tables = [
        _table(sheet, opening, header, {**required, **optional})
        for sheet, opening in openings
        if (header := next((row for row in opening if not _absent(row, required)), None))
    ]
    if len(tables) > 1:
        raise InputError("Several sheets hold such a table. Keep one, or save it as CSV.")
    if not tables:
        raise _no_header([row for _, opening in openings for row in opening], required)
    return tables[0]


def too_wide(row: Row) -> InputError:
    return InputError(f"Line {row.line} has more values than the header has columns. {STRAY_COMMA}")


def heading_key(heading: str) -> str:
    """`Image Name`, `image_name` and `Image name (file)` are one heading."""
    return re.sub(r"\([^()]*\)|\[[^\[\]]*\]|[\W_]", "", heading.casefold())


def _table(
    sheet: Sheet, opening: list[Row], header: Row, wanted: Mapping[str, Sequence[str]]
) -> Table:
    below = [*opening[opening.index(header) + 1 :], *sheet.rows]
    rows = [row for row in below if row.cells != header.cells]  # files joined end to end repeat it
    return Table(header, columns_of(header, wanted), rows, sheet.separator)


def columns_of(header: Row, wanted: Mapping[str, Sequence[str]]) -> dict[str, int]:
    keys = [heading_key(cell) for cell in header.cells]
    columns = {}
    for name, patterns in wanted.items():
        fitting = ([i for i, key in enumerate(keys) if re.fullmatch(p, key)] for p in patterns)
        if found := next(filter(None, fitting), None):
            columns[name] = _plainest(header, [i for i in found if keys[i] == keys[found[0]]])
    return columns


def _plainest(header: Row, twins: Sequence[int]) -> int:
    """`X` or `X (px)` goes before `X (µm)`."""
    plain = [i for i in twins if not re.search(r"(?i)[(\[](?!px|pixel)", header.cells[i])] or twins
    if len(plain) > 1:
        heading = heading_key(header.cells[plain[0]])
        raise InputError(f"Line {header.line}: two columns are named {heading}. Keep one.")
    return plain[0]


def _absent(row: Row, required: Mapping[str, Sequence[str]]) -> list[str]:
    keys = {heading_key(cell[:200]) for cell in row.cells}
    patterns = {name: re.compile("|".join(given)) for name, given in required.items()}
    return [name for name, pattern in patterns.items() if not any(map(pattern.fullmatch, keys))]


def _no_header(rows: list[Row], required: Mapping[str, Sequence[str]]) -> InputError:
    if not rows:
        return NoHeaderError("The table is empty.")
    absent = min((_absent(row, required) for row in rows), key=len)
    return NoHeaderError(
        f"The table has no column named {' or '.join(absent)}. "
        f"It needs a header row with {', '.join(required)}."
    )


def content_of(path: Path) -> bytes:
    with opened(path) as file:
        is_packed = file.read(2) == b"\x1f\x8b"
        _check_size(path.stat().st_size)
        file.seek(0)
        stream = gzip.GzipFile(fileobj=file) if is_packed else file
        try:
            content = stream.read(limits.TABLE_BYTES + 1)
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise InputError("The packed table is damaged or incomplete.") from error
    _check_size(len(content))
    return content


def _check_size(size: int) -> None:
    if size > limits.TABLE_BYTES:
        raise TooLargeError(f"The table is too large: the limit is {limits.TABLE_BYTES >> 20} MiB.")


def text_of(content: bytes) -> str:
    try:
        return text_stream(io.BytesIO(content)).read()
    except UnicodeError as error:
        raise InputError(NOT_TEXT) from error


def _regularity(text: str, separator: str) -> tuple[int, int]:
    """How many of the first rows this separator splits equally, and into how many cells."""
    widths: Counter[int] = Counter()
    with suppress(csv.Error):
        lines = io.StringIO(text[: 2**20], newline="")
        rows = (cells for cells in csv.reader(lines, delimiter=separator) if any(cells))
        for cells in islice(rows, OPENING_ROWS):
            widths[len(cells)] += 1
    return max(((count, width) for width, count in widths.items() if width > 1), default=(0, 0))


def split_lines(lines: Iterable[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    """Each row's line, and its cells as they were written."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"Line {line}: a quotation mark is misplaced or never closed.") from error


def row_of(line: int, values: Sequence[object]) -> Row:
    cells = ["" if value is None else unguarded(str(value).strip()) for value in values]
    while cells and not cells[-1]:
        cells.pop()
    return Row(line, cells, len(values))


def _workbook(content: bytes) -> list[Sheet]:
    import openpyxl  # slow to import, and seldom needed

    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            _check_size(sum(member.file_size for member in archive.infolist()))
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        return [Sheet(iter(_sheet_rows(sheet)), "", sheet.title) for sheet in visible]
    except InputError:
        raise
    except Exception as error:  # openpyxl raises errors of every type on damaged bytes
        raise InputError("The workbook is damaged, or is not an .xlsx file.") from error


def _sheet_rows(sheet: Any) -> list[Row]:
    sheet.reset_dimensions()  # some programs state a wrong size, which would cut rows off
    rows, cells = [], 0
    for line, values in enumerate(sheet.values, start=1):
        cells += len(values) + 1
        _check_size(cells * 8)  # one far-off cell makes a whole row, or a whole sheet, of gaps
        rows.append(row_of(line, values))
    return [row for row in rows if row.cells]
