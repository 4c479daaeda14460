"""The entries of the data folder that rows name, and what the rows say of each."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Connection, Row, Select, func, literal, select
from sqlalchemy.orm import InstrumentedAttribute

from celltally.db.tables import (
    Block,
    Image,
    Import,
    Model,
    Project,
    ScoreFile,
    SketchFile,
    Snapshot,
    Upload,
)
from celltally.storage.folder import Shelf

Entry = tuple[Shelf, str]
Named = dict[Entry, dict[str, Any]]  # with what `storage.soundness` is to expect


class Naming(NamedTuple):
    shelf: Shelf
    key: InstrumentedAttribute[Any]
    project: InstrumentedAttribute[int]  # in the same row, or in the row that it points at
    facts: tuple[Any, ...] = ()  # labelled as `storage.soundness` takes them


_BLOCK_ROWS = (
    select(func.coalesce(func.max(Image.first_row + Image.cell_count), 0))
    .where(Image.block_id == Block.id)
    .label("rows")
)
# The sweep removes what none of these names. Those that are soonest replaced come first.
NAMINGS = (
    Naming("uploads", Upload.key, Import.project_id, (Upload.received.label("size"),)),
    Naming("scores", ScoreFile.key, Model.project_id),
    Naming("sketches", SketchFile.key, SketchFile.project_id, (SketchFile.is_basis,)),
    Naming("models", Project.inherited_key, Project.id, (literal(True).label("inherited"),)),
    Naming("models", Model.key, Model.project_id),
    Naming("snapshots", Snapshot.key, Snapshot.project_id),
    Naming("blocks", Block.key, Block.project_id, (_BLOCK_ROWS, Block.columns_key)),
    Naming("columns", Block.columns_key, Block.project_id),
    Naming("descriptions", Block.descriptions_key, Block.project_id, (_BLOCK_ROWS,)),
    Naming("pixels", Image.pixels_key, Image.project_id),
)


def keys_on(connection: Connection, shelf: Shelf) -> set[str]:
    columns = (naming.key for naming in NAMINGS if naming.shelf == shelf)
    return {key for c in columns for key in connection.scalars(select(c).distinct()) if key}


def owners(connection: Connection) -> Iterator[tuple[int, Entry]]:
    """Each project's id, with each of its entries."""
    for shelf, key, project, _ in NAMINGS:
        query = select(project, key).select_from(key.class_).distinct()
        if project.class_ is not key.class_:
            query = query.join(project.class_)
        yield from ((id_, (shelf, name)) for id_, name in connection.execute(query) if name)


def named_entries(connection: Connection) -> Named:
    named: Named = {}
    for shelf, key, _, facts in NAMINGS:
        if shelf == "pixels":
            named |= _copied_pixels(connection)
            continue
        for row in _streamed(connection, select(key, *facts).where(key.is_not(None))):
            named[shelf, row[0]] = dict(zip(row._fields[1:], row[1:], strict=True))
    return named


def _copied_pixels(connection: Connection) -> Named:
    """Small images share a file, and one that is read in place has none."""
    place = (Image.pixels_key, Image.pixels_offset, Image.width * Image.height)
    query = select(*place, Image.channels, Image.dtype)
    copied = query.where(Image.pixels_key.is_not(None), Image.link.is_(None))
    sizes: dict[str, int] = {}
    for key, offset, area, channels, dtype in _streamed(connection, copied):
        end = offset + area * len(channels) * np.dtype(dtype).itemsize
        sizes[key] = max(sizes.get(key, 0), end)
    return {("pixels", key): {"size": size} for key, size in sizes.items()}


def _streamed(
    connection: Connection, query: Select[*tuple[Any, ...]]
) -> Iterator[Row[*tuple[Any, ...]]]:
    yield from connection.execute(query.execution_options(yield_per=1_000))
