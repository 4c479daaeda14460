"""Write CSV in which people's text stays text when a spreadsheet opens it."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

# Text that looks guarded already is guarded again, so that undoing is exact.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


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
