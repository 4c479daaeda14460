"""Restoring images whose files have been imported again meanwhile.

The new image, the *twin*, stays, and the deleted one's labels pass to it as they would to new
outlines. So no cell is counted twice and no label is lost.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Column, ColumnElement, bindparam, exists, select, true, update
from sqlalchemy.orm import InstrumentedAttribute, Session

from celltally.db import cascade
from celltally.db.tables import Cell, FormerCell, Image, Label, Project, Sample
from celltally.errors import ConflictError
from celltally.imaging import succession
from celltally.services import images
from celltally.storage.blocks import repeated_rows
from celltally.storage.folder import DataFolder
from celltally.storage.outlined import Shape

IdColumn = Column[Any] | InstrumentedAttribute[int]
OTHER_KIND = (
    "The project now holds images with other channels, or cells with other features. "
    "Delete those first, to restore these."
)


@dataclass(frozen=True)
class Handover:
    twin: int
    same: dict[int, int]  # old cell id to the twin's
    others: dict[int, tuple[str, Shape] | None]  # cause and outline, unless it is former already


@dataclass(frozen=True)
class Plan:
    seen: Sequence[Any]  # the rival images, and their blocks
    twins: dict[int, Handover]  # by the deleted image's id


def plan(session: Session, folder: DataFolder, project: Project, bin_: Project) -> Plan:
    rivals = session.scalars(select(Image).where(_rivals(project, bin_))).all()
    deleted = session.scalars(select(Image).filter_by(project_id=bin_.id)).all() if rivals else []
    by_content = {_content(image): image for image in rivals}
    pairs = [(old, by_content[_content(old)]) for old in deleted if _content(old) in by_content]
    if alone := [old for old in deleted if _content(old) not in by_content]:
        _check_wells(session, alone, rivals)
    if bin_.from_tables and project.from_tables:
        _check_rows(session, folder, (project, rivals), (bin_, alone))
    twins = {old.id: _handover(session, folder, old, new) for old, new in pairs}
    return Plan(_seen(session, project, bin_), twins)


def carry_out(session: Session, project: Project, bin_: Project, planned: Plan) -> None:
    if _seen(session, project, bin_) != planned.seen:
        raise ConflictError("The project's images have just changed. Try again.")
    for handover in planned.twins.values():
        _keep_for_review(session, handover)
        _repoint(session, project, handover.same | {cell: cell for cell in handover.others})


def _rivals(project: Project, bin_: Project) -> ColumnElement[bool]:
    """Other imports' images, and those that a table's own import added again when it was rerun."""
    imports = select(Image.import_id).filter_by(project_id=bin_.id).correlate(None)
    rows = select(Image.digest).filter_by(project_id=bin_.id, pixels_key=None).correlate(None)
    return images.in_project(project) & (Image.import_id.not_in(imports) | Image.digest.in_(rows))


def _seen(session: Session, project: Project, bin_: Project) -> Sequence[Any]:
    query = select(Image.id, Image.block_id).where(_rivals(project, bin_))
    return session.execute(query.order_by(Image.id)).all()


def _content(image: Image) -> tuple[object, ...]:
    """As an import knows a file again, and which of its pictures this is."""
    if image.pixels_key is None:
        return (image.digest,)
    part = re.search(r" \[([^\[]*)\]( \(\d+\))?$", image.name)
    return image.digest, PurePosixPath(image.files[0]).name, part and part[1]


def _check_wells(session: Session, alone: Sequence[Image], rivals: Sequence[Image]) -> None:
    """Other pixels under the same name are another plate's, which must not be pooled with these."""
    taken = {(image.sample_id, image.files[0]): image.digest for image in rivals}
    for image in alone:
        other = taken.get((image.sample_id, image.files[0]), image.digest) != image.digest
        if other and image.sample_id and session.get_one(Sample, image.sample_id).well:
            raise ConflictError(
                f"Another image named “{image.name}” has taken its place in the well. "
                "Delete that one, or import it under another plate name, to restore these."
            )


def _check_rows(
    session: Session, folder: DataFolder, *sides: tuple[Project, Sequence[Image]]
) -> None:
    """A table may have come back with its rows under other images, which makes no twins."""
    whole = [images.catalogue(session, owner) for owner, _ in sides]
    if len({frozenset(each.columns(folder)) for each in whole}) > 1:
        raise ConflictError(OTHER_KIND)
    held, returning = (
        each.select(np.isin(each.images, [image.id for image in some])).row_hashes(folder)
        for each, (_, some) in zip(whole, sides, strict=True)
    )
    if any(_same_cells(rows, other) for rows in returning for other in held):
        raise ConflictError(
            "These cells have been imported again, under other images or wells, and would count "
            "twice. Delete that import first, to restore these."
        )


def _same_cells(rows: NDArray[np.uint64], other: NDArray[np.uint64]) -> bool:
    return np.array_equal(np.sort(rows), np.sort(other)) or bool(repeated_rows(other, [rows]).any())


def _handover(session: Session, folder: DataFolder, old: Image, new: Image) -> Handover:
    spoken_of = select(Cell.id, Cell.position).join(Label).where(Cell.image_id == old.id)
    places = dict(session.execute(spoken_of).all())
    handover = Handover(new.id, {}, {cell: None for cell, at in places.items() if at is None})
    present = {cell: at for cell, at in places.items() if at is not None}
    if present:
        ids = dict(session.execute(select(Cell.position, Cell.id).filter_by(image_id=new.id)).all())
        for cell, fate in _fates(session, folder, old, new, present).items():
            if isinstance(fate, int):
                handover.same[cell] = ids[fate]
            else:
                handover.others[cell] = fate
    return handover


def _fates(
    session: Session, folder: DataFolder, old: Image, new: Image, places: Mapping[int, int]
) -> Mapping[int, int | tuple[str, Shape]]:
    """Each cell's position in the twin, or why it has none."""
    if old.pixels_key is None:
        return places
    before, now = (images.patches(session, folder, image) for image in (old, new))
    pairs = succession.overlaps(before, now.paint(new.height, new.width).cells, now.numbers)
    found, causes = succession.successors(pairs, old.cell_count)
    return {
        cell: (causes[at], Shape.of(before, at)) if found[at] == succession.NONE else int(found[at])
        for cell, at in places.items()
    }


def _keep_for_review(session: Session, handover: Handover) -> None:
    for cell, former in handover.others.items():
        moved = update(Cell).filter_by(id=cell).values(image_id=handover.twin, position=None)
        session.execute(moved)
        row = FormerCell(cell_id=cell, image_id=handover.twin)
        if former:
            row.cause, row.box, row.bits = former[0], former[1].box, former[1].bits
        session.merge(row)


def _repoint(session: Session, project: Project, cells: Mapping[int, int]) -> None:
    """Where a person has answered for both cells, the twin's answer stands. The log has both."""
    pairs = [{"old": old, "new": new} for old, new in cells.items()]
    for column in cascade.references(cascade.table_of(Cell)) if pairs else ():
        values: dict[str, Any] = {column.name: bindparam("new")}
        values |= {"project_id": project.id} if "project_id" in column.table.c else {}
        rows = update(column.table).where(column == bindparam("old"), _key_is_free(column))
        session.execute(rows.values(values), pairs)


def _key_is_free(column: Column[Any]) -> ColumnElement[bool]:
    """Whether a row can pass to the new cell without meeting one of that cell's own."""
    if not column.primary_key:
        return true()
    other = column.table.alias()
    cell = other.c[column.name]
    rest = (other.c[key.name] == key for key in column.table.primary_key if key is not column)
    return ~exists().where(cell == bindparam("new"), cell != column, *rest).correlate(column.table)
