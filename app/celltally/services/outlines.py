"""Give images new outlines. A cell that is clearly the same keeps its row, and so its labels."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import BigInteger, Boolean, Double, exists, insert, select, update
from sqlalchemy.orm import Session

from celltally.db.bulk import sent_rows
from celltally.db.plain import plain_rows
from celltally.db.tables import Block, Cell, FormerCell, Image, Project, Vote
from celltally.services import reviews
from celltally.services.images import stored_block, stored_pixels
from celltally.storage.outlined import Before, Field, Outlined, OutlinedBatch, Shape

_CELL: dict[str, Any] = dict.fromkeys(("image_id", "position", "number"), BigInteger)
_CELL |= {"x": Double, "y": Double, "on_border": Boolean}


def fields(session: Session, project: Project, images: Sequence[Image]) -> list[Field]:
    in_review: dict[int, dict[int, Shape]] = defaultdict(dict)
    for former in session.scalars(select(FormerCell).where(reviews.is_open(project))):
        in_review[former.image_id][former.cell_id] = Shape(former.box, former.bits)

    def before(image: Image) -> Before | None:
        if image.block_id is None:
            return None
        block = session.get_one(Block, image.block_id)
        stored = stored_block(block)
        return Before(block.id, stored, image.first_row, image.cell_count, in_review[image.id])

    return [Field(image.id, stored_pixels(image), before(image)) for image in images]


def save(session: Session, project: Project, batch: OutlinedBatch, version: int) -> int:
    """Passes over an image that was outlined or deleted meanwhile. Returns how many were saved."""
    if batch.block is None:
        return 0
    block = Block(project_id=project.id, key=batch.block.key, columns_key=batch.block.columns_key)
    session.add(block)
    session.flush()
    ids = [outlined.field.image_id for outlined in batch.images]
    blocks = select(Image.id, Image.block_id).filter_by(project_id=project.id)
    present = dict(session.execute(blocks.where(Image.id.in_(ids))).all())
    ends = np.cumsum([outlined.count for outlined in batch.images]).tolist()
    spans, new_cells = [], []
    for outlined, end in zip(batch.images, ends, strict=True):
        field, cells = outlined.field, batch.cells[end - outlined.count : end]
        if present.get(field.image_id, -1) == (field.before and field.before.block_id):
            rows = _cell_rows(field.image_id, cells)
            new_cells += _carry_over(session, outlined, rows) if field.before else rows
            place = {"block_id": block.id, "first_row": end - outlined.count}
            sizes = {"cell_count": len(cells), "border_count": int(cells["on_border"].sum())}
            made = {"outline_origin": outlined.origin, "outline_version": version}
            spans.append({"id": field.image_id, **place, **sizes, **made})
    if spans:
        session.execute(update(Image), spans)
    if new_cells:
        _add_cells(session, new_cells)
    return len(spans)


def _add_cells(session: Session, cells: Sequence[dict[str, Any]]) -> None:
    sent = sent_rows(**_CELL)
    statement = insert(Cell).from_select(sent.c.keys(), select(sent))
    session.connection().execute(statement, {"rows": [tuple(cell.values()) for cell in cells]})


def _move_cells(session: Session, rows: Sequence[tuple[Any, ...]]) -> None:
    """Each row is a cell's new values, and then its id."""
    sent = sent_rows(**_CELL, id=BigInteger)
    values = {name: sent.c[name] for name in _CELL if name != "image_id"}
    moving = update(Cell).where(Cell.id == sent.c.id).values(values)
    session.connection().execute(moving, {"rows": rows})


def _cell_rows(image_id: int, cells: NDArray[Any]) -> list[dict[str, Any]]:
    records = cells[["number", "x", "y", "on_border"]].tolist()
    return [
        {"image_id": image_id, "position": i, "number": number, "x": x, "y": y, "on_border": edge}
        for i, (number, x, y, edge) in enumerate(records)
    ]


def _carry_over(
    session: Session, outlined: Outlined, rows: list[dict[str, Any]]
) -> list[dict[str, Any]]:
    """Moves the old cells to their new positions, and returns the rows that are left to add."""
    image_id = outlined.field.image_id
    here = (Cell.image_id == image_id) & Cell.position.is_not(None)
    old = dict(plain_rows(session, select(Cell.position, Cell.id).where(here)))
    holders = {new: old[position] for position, new in outlined.successors.items()}
    given_up = {old[at]: former for at, former in outlined.given_up.items()}
    given_up |= _take_back(session, outlined, holders)
    session.execute(update(Cell).where(here).values(position=None))
    if holders:
        _move_cells(session, [(*rows[new].values(), cell) for new, cell in holders.items()])
    formers = [
        {"cell_id": cell, "image_id": image_id, "cause": cause, **vars(shape)}
        for cell, (cause, shape) in given_up.items()
    ]
    if formers:
        session.execute(insert(FormerCell), formers)
    return [row for row in rows if row["position"] not in holders]


def _take_back(
    session: Session, outlined: Outlined, holders: dict[int, int]
) -> dict[int, tuple[str, Shape]]:
    """A label in review goes back to its outline, unless that one has been labelled since.

    Returns the cells that had to make way.
    """
    ousted = {}
    for cell, new in outlined.returned.items():
        holder, former = holders.get(new), session.get_one(FormerCell, cell)
        if former.settled or session.scalar(select(exists().where(Vote.cell_id == holder))):
            continue
        if holder:
            ousted[holder] = "moved", Shape(former.box, former.bits)
        holders[new] = cell
        session.delete(former)
    return ousted
