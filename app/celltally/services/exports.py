"""Results as CSV text, a piece at a time so that memory stays flat."""

from collections.abc import Iterator
from dataclasses import fields
from datetime import UTC, datetime
from operator import attrgetter

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session, aliased

from celltally.db.tables import Cell, Image, Label, Project, Stage, User, Vote
from celltally.formats.csv_text import csv_lines
from celltally.services import counts, samples
from celltally.services.cells import CellReader, CellRow
from celltally.services.images import in_project
from celltally.storage.folder import DataFolder

CELL_COLUMNS = (
    *("cell", "image", "x", "y", "stage", "source", "confidence", "well", "treatment"),
    *("plate", "mask_number", "on_border"),
)


def cells_csv(session: Session, folder: DataFolder, project: Project) -> Iterator[str]:
    """The cells that count: those on the border are left out if the project says so."""
    yield csv_lines([CELL_COLUMNS])
    lines = _CellLines(session, project)
    for part in CellReader(session, folder, project).parts(20_000):
        counted = (cell for cell in part.cells if project.count_border or not cell.on_border)
        yield "".join(f"{lines.of(cell)}\r\n" for cell in counted)


def features_csv(session: Session, folder: DataFolder, project: Project) -> Iterator[str]:
    reader, lines = CellReader(session, folder, project), _CellLines(session, project)
    columns = reader.catalogue.columns(folder)
    yield csv_lines([(*CELL_COLUMNS, *columns)])
    numbers = ",%.9g" * len(columns)  # nine digits give a 32-bit float back exactly
    for part in reader.parts(2_000):
        values = part.catalogue.features(folder, np.arange(len(part.cells)), columns)
        yield "".join(
            f"{lines.of(cell)}{(numbers % tuple(row.tolist())).replace('nan', '')}\r\n"
            for cell, row in zip(part.cells, values, strict=True)
        )


def counts_csv(
    session: Session, folder: DataFolder, project: Project, by: counts.By
) -> Iterator[str]:
    columns = [field.name for field in fields(counts.CountRow)]
    yield csv_lines([columns])
    table = counts.count(session, folder, project, by)
    for start in range(0, len(table.groups), 2_000):
        yield csv_lines(map(attrgetter(*columns), table.rows(slice(start, start + 2_000))))


def labels_csv(session: Session, project: Project) -> Iterator[str]:
    """Each labelled cell's standing label, in the form that an import of points takes."""
    yield csv_lines([("image", "x", "y", "label", "parent", "cell", "labeller", "time")])
    parent = aliased(Stage)
    columns = (Image.name, Cell.x, Cell.y, Stage.name, parent.name, Cell.id, User.name)
    query = (
        select(*columns, Label.created_at)
        .join_from(Vote, Cell)
        .join(Image)
        .join(Stage, Stage.id == Vote.stage_id)
        .outerjoin(parent, parent.id == Stage.parent_id)
        .join(User, User.id == Vote.user_id)
        .join(Label, Label.id == Vote.label_id)
        .where(Vote.project_id == project.id, Cell.position.is_not(None))
    )
    latest = {row.id: row for row in session.execute(query.order_by(Cell.id, Vote.label_id))}
    yield csv_lines((*row[:-1], _timestamp(row[-1])) for row in latest.values())


def _timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")


class _CellLines:
    """Text is quoted once per image and stage, not once per cell."""

    def __init__(self, session: Session, project: Project) -> None:
        places: dict[int | None, str] = {
            id_: _quoted(sample.well, samples.treatment_name(sample), sample.plate)
            for id_, sample in samples.by_id(session, project).items()
        }
        rows = session.execute(
            select(Image.id, Image.name, Image.sample_id).where(in_project(project))
        )
        self._images = {
            id_: (_quoted(name), places.get(sample, ",,")) for id_, name, sample in rows
        }
        names = session.scalars(select(Stage.name).filter_by(project_id=project.id))
        self._stages: dict[str | None, str] = {None: "", **{name: _quoted(name) for name in names}}

    def of(self, cell: CellRow) -> str:
        id_, image_id, number, x, y, on_border, stage, source, confidence = cell
        image, place = self._images[image_id]
        sureness = "" if confidence is None else f"{confidence:.7f}"
        return (
            f"{id_},{image},{x},{y},{self._stages[stage]},{source},{sureness},"
            f"{place},{number},{on_border:d}"
        )


def _quoted(*values: str | None) -> str:
    return csv_lines([values]).rstrip("\r\n")
