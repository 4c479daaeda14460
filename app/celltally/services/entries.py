"""The entries of the data folder that rows name, and what the rows say of each."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sqlalchemy import Connection, Row, Select, func, select

from celltally.db.tables import (
    Block,
    Image,
    Model,
    Project,
    ScoreFile,
    SketchFile,
    Snapshot,
    Upload,
)
from celltally.storage.folder import DataFolder, Shelf

Entry = tuple[Shelf, str]
Named = dict[Entry, dict[str, Any]]  # with what `storage.soundness` is to expect


def named_entries(connection: Connection, folder: DataFolder) -> Named:
    """Those that are soonest replaced come first."""
    plain: list[tuple[Shelf, Select[*tuple[Any, ...]], dict[str, Any]]] = [
        ("uploads", select(Upload.key, Upload.received.label("size")), {}),
        ("scores", select(ScoreFile.key), {}),
        ("sketches", select(SketchFile.key, SketchFile.is_basis), {}),
        ("models", select(Project.inherited_key.label("key")), {"inherited": True}),
        ("models", select(Model.key), {"inherited": False}),
        ("snapshots", select(Snapshot.key), {}),
    ]
    named: Named = {}
    for shelf, query, constant in plain:
        for row in _streamed(connection, query):
            facts = row._asdict() | constant
            if key := facts.pop("key"):
                named[shelf, key] = facts
    return named | dict(_blocks(connection, folder)) | _pixels(connection)


def _blocks(connection: Connection, folder: DataFolder) -> Iterator[tuple[Entry, dict[str, Any]]]:
    end = func.coalesce(func.max(Image.first_row + Image.cell_count), 0)
    needed = select(end).where(Image.block_id == Block.id).scalar_subquery()
    query = select(Block.key, Block.columns_key, Block.descriptions_key, needed)
    for key, columns, descriptions, rows in _streamed(connection, query):
        yield ("blocks", key), {"rows": rows, "columns": folder.path("columns", columns)}
        yield ("columns", columns), {}
        if descriptions:
            yield ("descriptions", descriptions), {"rows": rows}


def _pixels(connection: Connection) -> Named:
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
