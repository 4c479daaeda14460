"""Write an Excel workbook in which people's text stays text, and send it while it is written.

Its XML is written here, because the libraries give no byte before the last row, and take minutes
over the counts of 20,000 images.
"""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import chain, count, islice
from numbers import Real
from xml.sax.saxutils import escape, quoteattr
from zipfile import ZIP_DEFLATED, ZipFile

from celltally.formats.archives import Sink
from celltally.formats.tables.csv_text import Table, as_text
from celltally.formats.xml_text import writable

SHEET_ROWS = 1_048_576  # Excel's limits; this one with the header
CELL_LENGTH = 32_767
ROWS_AT_ONCE = 1_000
_ESCAPE = re.compile(r"_(?=x[0-9A-Fa-f]{4}_)")  # Excel would read `tile_x0041_` as `tileA`

_SCHEMAS = "http://schemas.openxmlformats.org"
_MAIN = f'xmlns="{_SCHEMAS}/spreadsheetml/2006/main"'
_RELATIONS = f"{_SCHEMAS}/officeDocument/2006/relationships"
_TYPES = "application/vnd.openxmlformats-officedocument.spreadsheetml"
_BOLD, _QUOTED = 1, 2  # these add up to a style's place below
_FONT = '<sz val="11"/><name val="Calibri"/>'
_STYLES = f"""<styleSheet {_MAIN}>
<fonts count="2"><font>{_FONT}</font><font><b/>{_FONT}</font></fonts>
<fills count="2"><fill><patternFill patternType="none"/></fill>
<fill><patternFill patternType="gray125"/></fill></fills>
<borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>
<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs>
<cellXfs count="4"><xf fontId="0" xfId="0"/><xf fontId="1" xfId="0" applyFont="1"/>
<xf fontId="0" xfId="0" quotePrefix="1"/><xf fontId="1" xfId="0" applyFont="1" quotePrefix="1"/>
</cellXfs><cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles>
</styleSheet>"""
_FROZEN = """<sheetViews><sheetView workbookViewId="0">
<pane xSplit="1" ySplit="1" topLeftCell="B2" activePane="bottomRight" state="frozen"/>
</sheetView></sheetViews>"""

Rows = Iterator[Sequence[object]]


def workbook(tables: Iterable[tuple[str, Table]]) -> Iterator[bytes]:
    """A sheet for each title and table. One that is too long goes on in `Title 2`, and so forth."""
    sink, titles = Sink(), []
    with ZipFile(sink, "w", ZIP_DEFLATED, compresslevel=3) as archive:
        for title, columns, rows in _sheets(tables):
            titles.append(title)
            with archive.open(f"xl/worksheets/sheet{len(titles)}.xml", "w") as member:
                for piece in _sheet(columns, rows):
                    member.write(piece.encode())
                    yield sink.drain()
        for name, content in _frame(titles).items():
            archive.writestr(name, content)
    yield sink.drain()


def _sheets(tables: Iterable[tuple[str, Table]]) -> Iterator[tuple[str, Sequence[str], Rows]]:
    for title, table in tables:
        rows, numbers = iter(table.rows), count(2)
        yield title, table.columns, islice(rows, SHEET_ROWS - 1)
        for row in rows:
            further = chain([row], islice(rows, SHEET_ROWS - 2))
            yield f"{title} {next(numbers)}", table.columns, further


def _sheet(columns: Sequence[str], rows: Rows) -> Iterator[str]:
    widths = "".join(
        f'<col min="{n}" max="{n}" width="{max(len(name) + 3, 24 if n <= 2 else 11)}" '
        'customWidth="1"/>'
        for n, name in enumerate(columns, 1)
    )
    yield f"<worksheet {_MAIN}>{_FROZEN}<cols>{widths}</cols><sheetData>"
    yield _row(1, [_text(name, _BOLD) for name in columns])
    lines = (_row(number, map(_entry, row)) for number, row in enumerate(rows, 2))
    while piece := "".join(islice(lines, ROWS_AT_ONCE)):
        yield piece
    yield "</sheetData></worksheet>"


def _row(number: int, entries: Iterable[str]) -> str:
    cells = [f'<c r="{_letters(at)}{number}"{e}</c>' for at, e in enumerate(entries) if e]
    return f'<row r="{number}">{"".join(cells)}</row>'


@cache
def _letters(column: int) -> str:
    before, last = divmod(column, 26)
    return (_letters(before - 1) if before else "") + chr(ord("A") + last)


def _entry(value: object) -> str:
    """What follows a cell's address; nothing for an empty one."""
    if value is None or isinstance(value, str):
        return _text(value) if value else ""
    if isinstance(value, bool):
        return f' t="b"><v>{value:d}</v>'
    if isinstance(value, int | float | Real) and math.isfinite(value):  # Excel has no infinity
        return f"><v>{value}</v>"
    return _text(str(value))


@lru_cache(maxsize=1_024)
def _text(value: str, style: int = 0) -> str:
    style += _QUOTED * (as_text(value) != value)  # it stays text when someone edits it, too
    text = escape(_ESCAPE.sub("_x005F_", writable(value[:CELL_LENGTH])), {"\r": "&#13;"})
    return f' s="{style}" t="inlineStr"><is><t xml:space="preserve">{text}</t></is>'


def _frame(titles: Sequence[str]) -> dict[str, str]:
    """The members that tie the sheets together."""
    parts = {f"worksheets/sheet{n}.xml": "worksheet" for n in range(1, len(titles) + 1)}
    parts["styles.xml"] = "styles"
    sheets = "".join(
        f'<sheet name={quoteattr(title)} sheetId="{n}" r:id="rId{n}"/>'
        for n, title in enumerate(titles, 1)
    )
    types = "".join(
        f'<Override PartName="/xl/{name}" ContentType="{_TYPES}.{kind}+xml"/>'
        for name, kind in {"workbook.xml": "sheet.main", **parts}.items()
    )
    return {
        "xl/styles.xml": _STYLES,
        "xl/workbook.xml": f'<workbook {_MAIN} xmlns:r="{_RELATIONS}">'
        f"<bookViews><workbookView/></bookViews><sheets>{sheets}</sheets></workbook>",
        "xl/_rels/workbook.xml.rels": _relations(parts),
        "_rels/.rels": _relations({"xl/workbook.xml": "officeDocument"}),
        "[Content_Types].xml": f'<Types xmlns="{_SCHEMAS}/package/2006/content-types">'
        '<Default Extension="xml" ContentType="application/xml"/><Default Extension="rels" '
        f'ContentType="application/vnd.openxmlformats-package.relationships+xml"/>{types}</Types>',
    }


def _relations(kinds: dict[str, str]) -> str:
    each = "".join(
        f'<Relationship Id="rId{n}" Type="{_RELATIONS}/{kind}" Target="{name}"/>'
        for n, (name, kind) in enumerate(kinds.items(), 1)
    )
    return f'<Relationships xmlns="{_SCHEMAS}/package/2006/relationships">{each}</Relationships>'
