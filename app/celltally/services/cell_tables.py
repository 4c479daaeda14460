"""The tables with a row per cell, as CSV text, a piece at a time so that memory stays flat."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields
from datetime import UTC, datetime
from itertools import compress, groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select
from sqlalchemy.orm import Session

from celltally.db.batches import in_batches
from celltally.db.tables import Cell, Image, Label, Project, Stage, User, Vote
from celltally.formats.exports.decimals import seven_decimals, texts, two_decimals
from celltally.formats.tables.csv_text import Table, csv_lines, csv_pieces, unguarded
from celltally.formats.tables.parquet import parquet_pieces
from celltally.learning.thresholds import SOURCES
from celltally.services import history, stages, timeline
from celltally.services.cells import CellReader, Part
from celltally.services.images import in_project
from celltally.services.layout_columns import LayoutColumns
from celltally.services.level_columns import LevelColumns
from celltally.storage.blocks import heading_of
from celltally.storage.catalogue import Catalogue
from celltally.storage.folder import DataFolder
from celltally.storage.scores import NO_STAGE
from celltally.storage.snapshots import Measured

CELL_COLUMNS = (
    *("cell", "image", "x", "y", "stage", "source", "confidence", "well", "treatment"),
    *("plate", "mask_number", "on_border", "parent", "grandparent"),
)
LAYOUT_COLUMNS = ("compound", "dose", "unit", "role", "replicate", "excluded")
LABEL_COLUMNS = ("image", "x", "y", "label", "parent", "grandparent", "cell", "labeller", "time")
_NUMERIC = dict.fromkeys(("cell", "mask_number", "on_border"), "int64")
_NUMERIC |= dict.fromkeys(("x", "y", "confidence"), "float64")


def cells_csv(session: Session, folder: DataFolder, project: Project) -> Iterator[str]:
    """Cells on the border are left out if the project says so. Excluded ones carry the reason."""
    layout = LayoutColumns(session, project)
    when = timeline.COLUMNS if timeline.has_several(session, project) else ()
    further = (*LAYOUT_COLUMNS, *when, *layout.others)
    reader, lines = (
        CellReader(session, folder, project),
        _CellLines(session, project, layout, further),
    )
    reader.predictions.hold()
    levels = LevelColumns(session, project, reader.rules, lines.stages)
    yield csv_lines([(*CELL_COLUMNS, *further, *levels.names)])
    for part in reader.parts(20_000):
        counted = (project.count_border | ~part.records["on_border"]).tolist()
        yield "\r\n".join([*compress(lines.of(part, *levels.pieces(part.calls)), counted), ""])


def measured(
    session: Session, folder: DataFolder, project: Project
) -> tuple[Sequence[str], Iterator[Measured]]:
    """The features' names, and all else that `features_csv` needs beside the blocks' files."""
    reader = CellReader(session, folder, project)
    reader.predictions.hold()
    lines = _CellLines(session, project, LayoutColumns(session, project), ())
    parts = ((part.catalogue, lines.of(part)) for part in reader.parts(2_000))
    return reader.catalogue.columns(folder), parts


def features_csv(
    folder: DataFolder, columns: Sequence[str], parts: Iterable[Measured]
) -> Iterator[str]:
    yield csv_lines([(*CELL_COLUMNS, *map(heading_of, columns))])
    numbers = ",%.9g" * len(columns)  # nine digits give a 32-bit float back exactly
    for catalogue, lines in parts:
        for rows in in_batches(range(len(lines))):  # a table may have 10,000 columns
            values = catalogue.features(folder, np.array(rows), columns)
            yield "".join(
                f"{lines[at]}{(numbers % tuple(row.tolist())).replace('nan', '')}\r\n"
                for at, row in zip(rows, values, strict=True)
            )


def features_parquet(
    folder: DataFolder, columns: Sequence[str], parts: Iterable[Measured]
) -> Iterator[bytes]:
    """The columns of `features_csv`."""
    types = [(name, _NUMERIC.get(name, "string")) for name in CELL_COLUMNS]
    types += [(heading_of(name), "float32") for name in columns]
    return parquet_pieces(types, (_by_column(folder, columns, *part) for part in parts if part[1]))


def _by_column(
    folder: DataFolder, columns: Sequence[str], catalogue: Catalogue, lines: Sequence[str]
) -> list[Any]:
    cells = ([unguarded(cell) or None for cell in row] for row in csv.reader(lines))
    return [
        *zip(*cells, strict=True),
        *catalogue.features(folder, np.arange(len(lines)), columns).T,
    ]


def labels_csv(session: Session, project: Project) -> Iterator[str]:
    """Each labelled cell's standing label, in the form that an import of points takes."""
    lineages = stages.lineages(stages.list_stages(session, project))
    query = (
        select(Image.name, Cell.x, Cell.y, Stage.name, Cell.id, User.name, Label.created_at)
        .join_from(Vote, Cell)
        .join(Image)
        .join(Stage, Stage.id == Vote.stage_id)
        .join(User, User.id == Vote.user_id)
        .join(Label, Label.id == Vote.label_id)
        .where(Vote.project_id == project.id, Cell.position.is_not(None))
    )
    votes = session.execute(query.order_by(Cell.id, Vote.label_id)).yield_per(2_000)
    latest = ([*of_cell][-1] for _, of_cell in groupby(votes, lambda vote: vote.id))
    rows = (
        (*place, *[*lineages[stage], None, None][:3], cell, user, timestamp(time))
        for *place, stage, cell, user, time in latest
    )
    return csv_pieces(Table(LABEL_COLUMNS, rows))


def history_csv(session: Session, project: Project) -> Iterator[str]:
    rows = (vars(e) | {"time": timestamp(e.time)} for e in history.entries(session, project))
    return csv_pieces(Table([f.name for f in fields(history.Entry)], ([*r.values()] for r in rows)))


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")


class _CellLines:
    """Text is quoted once per image and stage, not once per cell."""

    def __init__(
        self,
        session: Session,
        project: Project,
        layout: LayoutColumns,
        further: Sequence[str],
    ) -> None:
        self._session, self._project, self._layout = session, project, layout
        self._further = further
        listed = stages.list_stages(session, project)
        self.stages = {NO_STAGE: "", **{stage.id: _quoted([stage.name]) for stage in listed}}
        above = {name: [*line, None, None][1:3] for name, line in stages.lineages(listed).items()}
        self._above = {NO_STAGE: ",,", **{s.id: f",{_quoted(above[s.name])}" for s in listed}}
        self._samples: dict[tuple[object, ...], tuple[str, str]] = {}

    def of(self, part: Part, *more: NDArray[Any]) -> list[str]:
        per_image = np.array(self._images(part.catalogue), object)
        image, place, rest = np.repeat(per_image, part.catalogue.counts, axis=0).T
        records, calls, comma = part.records, part.calls, np.full(len(image), ",", object)
        columns = (
            *(image, *two_decimals(records["x"]), comma, *two_decimals(records["y"])),
            texts(calls.stages, lambda stage: f",{self.stages[stage]},"),
            texts(calls.sources, lambda source: f"{SOURCES[source]},"),
            *(*seven_decimals(calls.confidence), place, texts(records["number"])),
            texts(records["on_border"], ",{:d}".format),
            *(texts(calls.stages, self._above.__getitem__), rest, *more),
        )
        cells = zip(map(str, part.ids), *(column.tolist() for column in columns), strict=True)
        return list(map("".join, cells))

    def _images(self, part: Catalogue) -> list[tuple[str, str, str]]:
        within = Image.id.between(int(part.images[0]), int(part.images[-1]))
        query = select(Image.name, Image.sample_id, Image.excluded, Image.time_point, Image.seconds)
        query = query.where(in_project(self._project), within).order_by(Image.id)
        rows = self._session.execute(query)
        return [
            (f",{_quoted([name])},", *self._sample(sample, reason, point, seconds))
            for name, sample, reason, point, seconds in rows
        ]

    def _sample(
        self, sample_id: int | None, reason: str | None, point: int, seconds: float | None
    ) -> tuple[str, str]:
        """What stands in the middle of its cells' lines, and at their end."""
        if (key := (sample_id, reason, point, seconds)) not in self._samples:
            facts = self._layout.of(sample_id, reason) | timeline.facts(point, seconds)
            place = _quoted([facts.get(name) for name in ("well", "treatment", "plate")])
            rest = f",{_quoted([facts.get(n) for n in self._further])}" if self._further else ""
            self._samples[key] = f",{place},", rest
        return self._samples[key]


def _quoted(values: Sequence[object]) -> str:
    return csv_lines([values]).removesuffix("\r\n")
