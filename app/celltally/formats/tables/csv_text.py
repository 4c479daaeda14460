"""Write CSV in which people's text stays text when a spreadsheet opens it."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

# Text that looks guarded already is guarded again, so that undoing is exact.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


@dataclass(frozen=True)
class Table:
    columns: Sequence[str]
    rows: Iterable[Sequence[object]]


def as_text(value: str) -> str:
    """Put an apostrophe before what a spreadsheet would run as a formula."""
    return f"'{value}" if _FORMULA.match(value) else value


def unguarded(value: str) -> str:
    """Undo `as_text`."""
    return value[1:] if value.startswith("'") and _FORMULA.match(value) else value


def csv_lines(rows: Iterable[Sequence[object]]) -> str:
    """Strings are guarded, numbers are left alone and None is empty."""
    out = io.StringIO()
    csv.writer(out).writerows(
        [as_text(v) if isinstance(v, str) else v for v in row] for row in rows
    )
    return out.getvalue()


def csv_pieces(table: Table) -> Iterator[str]:
    yield csv_lines([table.columns])
    rows = iter(table.rows)
    while piece := csv_lines(islice(rows, 10_000)):
        yield piece
