"""Look a training set's cells up in the object and image tables that lie beside it."""

import math
import re
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path

from celltally.errors import InputError
from celltally.formats.folders.listing import SourceFile
from celltally.formats.labels import analyst
from celltally.formats.labels.analyst import KEYS, LABEL, PLACE, TABLE_NUMBER, TrainingSet
from celltally.formats.labels.point_tables import is_row
from celltally.formats.labels.points import NO_STAGE, NOWHERE, Marks
from celltally.formats.tables.long_tables import Line, LongTable, is_table, open_table
from celltally.formats.tables.table_files import Row, Table, columns_of, heading_key, row_of

DATABASES = (".db", ".sqlite", ".sqlite3")
_IMAGE_NUMBER = {"ImageNumber": KEYS["ImageNumber"]}
Key = tuple[str, int, int]  # table, image and object numbers


@dataclass(frozen=True)
class Lookup:
    """A table that CellProfiler wrote."""

    name: str
    headings: list[str]
    opener: Callable[[], AbstractContextManager[LongTable]]

    def has(self, wanted: Mapping[str, Sequence[str]]) -> bool:
        keys = list(map(heading_key, self.headings))
        return all(any(re.fullmatch("|".join(p), key) for key in keys) for p in wanted.values())

    def pieces(self, wanted: Mapping[str, Sequence[str]]) -> Iterator[Table]:
        """Some thousand rows at a time: it may have millions."""
        header = Row(0, self.headings, len(self.headings))
        try:
            with self.opener() as table:
                empty = Table(header, columns_of(header, wanted), [], table.separator)
                while lines := list(islice(table.lines, 2_000)):
                    rows = (row_of(*line) for line in lines)
                    kept = [row for row in rows if row.cells and is_row(empty, row, "ImageNumber")]
                    yield replace(empty, rows=kept)
        except InputError as error:
            raise InputError(f"{self.name}: {error}") from error


def lookups_in(file: SourceFile) -> list[Lookup]:
    """Tables with image numbers and no labels. Any other file gives none."""
    with suppress(InputError, sqlite3.Error):
        if file.name.lower().endswith(DATABASES):
            found = list(_database_tables(file))
        elif is_table(file.name):
            with open_table(file.path) as table:
                found = [Lookup(file.name, table.headings, partial(open_table, file.path))]
        else:
            found = []
        return [table for table in found if table.has(_IMAGE_NUMBER) and not table.has(LABEL)]
    return []


def as_marks(found: TrainingSet, beside: Sequence[Lookup]) -> Marks:
    """With the files and positions that the tables give. A project of tables needs neither."""
    keys = [(t, *p.key) for t, p in zip(found.tables, found.points, strict=True) if p.key]
    lacking = {key for key, p in zip(keys, found.points, strict=True) if math.isnan(p.x)}
    objects, places = _places(lacking, found.objects, beside) if lacking else ("", {})
    images, files = _files({key[:2] for key in keys}, beside)
    marks = Marks("line", passed_over=Counter({NO_STAGE: found.unlabelled}))
    for key, point in zip(keys, found.points, strict=True):
        x, y = places.get(key, (point.x, point.y))
        names = files.get(key[:2]) or files.get(("", key[1])) or [""]
        marks.aliases[names[0]] = names[1:]
        marks.points.append(replace(point, image=names[0], x=x, y=y))
    if used := " and ".join(filter(None, (objects, images))):
        marks.remark = f"Its cells were looked up in {used}."
    return marks


def _places(
    wanted: set[Key], objects: str, beside: Sequence[Lookup]
) -> tuple[str, dict[Key, list[float]]]:
    tables = [table for table in beside if table.has(KEYS | PLACE)]
    named = [t for t in tables if objects and objects in heading_key(t.name.rpartition("/")[2])]
    read = [(table.name, *_places_in(table, wanted)) for table in named or tables]
    most = max((len(places) for _, _, places in read), default=0)
    fitting = [(name, rows, places) for name, rows, places in read if len(places) == most]
    if most and len({rows for _, rows, _ in fitting}) > 1:
        names = " and ".join(name for name, _, _ in fitting)
        raise InputError(f"Its objects could be those of {names}. Keep only its own beside it.")
    # With a row each for the same cells, the nuclei's centres are the surest to lie on them.
    fitting.sort(key=lambda table: "nuc" not in table[0].casefold())
    return (fitting[0][0], fitting[0][2]) if most else ("", {})


def _places_in(lookup: Lookup, wanted: set[Key]) -> tuple[int, dict[Key, list[float]]]:
    """The table's number of rows, and where the wanted objects are."""
    count, found, numbered = 0, {}, any(key[0] for key in wanted)
    tables = {key[0] for key in wanted}
    for piece in lookup.pieces(KEYS | PLACE | TABLE_NUMBER):
        count += len(piece.rows)
        is_split = numbered and "TableNumber" in piece.columns
        keys, places = analyst.keys_of(piece, piece.rows), analyst.places_of(piece, piece.rows)
        for (table, *numbers), place in zip(keys, places, strict=True):
            key = (table if is_split or len(tables) > 1 else min(tables), numbers[0], numbers[1])
            if key in wanted:  # listed twice, it could be either
                found[key] = [NOWHERE, NOWHERE] if key in found else place
    return count, found


def _files(
    wanted: set[tuple[str, int]], beside: Sequence[Lookup]
) -> tuple[str, dict[tuple[str, int], list[str]]]:
    """The image table's name, and each image's files."""
    tables = [table for table in beside if table.has({"file": ("(?:image)?filename.+",)})]
    tables = [table for table in tables if not table.has(KEYS)] or tables[:1]
    if len(tables) > 1:
        names = " and ".join(table.name for table in tables)
        raise InputError(f"Its images could be those of {names}. Keep only its own beside it.")
    if not tables:
        return "", {}
    listed = _listed_files(tables[0], numbered=any(table for table, _ in wanted))
    # A name that several images have tells none apart: an illumination function, or a plate's twin.
    uses = Counter(name for names in listed.values() for name in set(names))
    return tables[0].name, {key: [n for n in ns if uses[n] == 1] for key, ns in listed.items()}


def _listed_files(table: Lookup, numbered: bool) -> dict[tuple[str, int], list[str]]:
    files: dict[tuple[str, int], list[str]] = {}
    for piece in table.pieces(_IMAGE_NUMBER | TABLE_NUMBER):
        columns = _file_columns(piece.header)
        for row in piece.rows:
            part = row.cell(piece.columns.get("TableNumber")) if numbered else ""
            key, names = (part, analyst.whole(piece, row, "ImageNumber")), _names(row, columns)
            files[key] = names if files.get(key, names) == names else []
    return files


def _file_columns(header: Row) -> list[tuple[int, int | None]]:
    """Each column of file names, with that of their folders."""
    at = {heading_key(cell): index for index, cell in enumerate(header.cells)}
    named = (key for key in at if re.match("(?:image)?filename.", key))
    return [(at[key], at.get(key.replace("filename", "pathname", 1))) for key in named]


def _names(row: Row, columns: Sequence[tuple[int, int | None]]) -> list[str]:
    """With their folders first. The images may have been moved since, so also without."""
    pairs = [(row.cell(folder), row.cell(file)) for file, folder in columns if row.cell(file)]
    paths = [f"{folder}/{file}".replace("\\", "/") for folder, file in pairs if folder]
    return [*paths, *(file for _, file in pairs)]


def _database_tables(file: SourceFile) -> Iterator[Lookup]:
    """What ExportToDatabase wrote. Views are left alone, as they can run for ever."""
    with _connect(file.path) as database:
        query = "SELECT name FROM sqlite_master WHERE type = 'table' AND name LIKE '%Per%'"
        names = [name for (name,) in database.execute(query)]
    for name in names:
        with _open_database_table(file.path, name) as table:
            opener = partial(_open_database_table, file.path, name)
            yield Lookup(f"{file.name} ({name})", table.headings, opener)


@contextmanager
def _open_database_table(path: Path, name: str) -> Iterator[LongTable]:
    quoted = name.replace('"', '""')
    try:
        with _connect(path) as database:
            rows = database.execute(f'SELECT * FROM "{quoted}"')
            lines: Iterator[Line] = enumerate(rows, 1)
            yield LongTable([column[0] for column in rows.description], [], lines, "")
    except sqlite3.Error as error:
        raise InputError("The database is damaged.") from error


def _connect(path: Path) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro&immutable=1", uri=True))
