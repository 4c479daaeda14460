"""Each cell with its stage and source, in the order of the catalogue."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select
from sqlalchemy.orm import Session

from celltally.db.plain import plain_rows
from celltally.db.tables import Cell, Image, Project
from celltally.learning.thresholds import SOURCES
from celltally.services import labels, models, stages
from celltally.services.images import cell_ids, in_project
from celltally.services.level_columns import sure_levels
from celltally.services.positives import Caller
from celltally.storage.catalogue import Catalogue, Ints
from celltally.storage.folder import DataFolder
from celltally.storage.scores import Calls

ROWS_AT_ONCE = 10_000


class CellRow(NamedTuple):
    id: int
    image_id: int
    number: int  # in the mask
    x: float
    y: float
    on_border: bool
    stage: str | None
    source: str
    confidence: float | None
    sure_stage: str | None  # the finest that is labelled or auto-accepted
    called_positive: bool


@dataclass(frozen=True)
class Part:
    """The cells of some images, or of a piece of one, by column."""

    catalogue: Catalogue
    ids: Sequence[int]
    records: NDArray[Any]  # CELL_RECORD
    calls: Calls


class CellReader:
    """Everything that it returns comes from one model version and one state of the labels."""

    def __init__(self, session: Session, folder: DataFolder, project: Project) -> None:
        self._session, self._folder, self._project = session, folder, project
        self.predictions = models.predictions(session, folder, project)
        self.catalogue, self.rules = self.predictions.catalogue, self.predictions.rules
        self.people = labels.labelled(session, project)
        self.labelled = self.catalogue.ordinals(self.people.images, self.people.positions)
        self._names = {stage.id: stage.name for stage in stages.list_stages(session, project)}
        self._tree = models.stage_tree(session, project)
        self._caller = Caller(session, project, self.rules)

    def of_image(self, image: Image) -> list[CellRow]:
        return list(self.rows(image))

    def page(self, image: Image, offset: int, limit: int) -> list[CellRow]:
        whole = self.catalogue.select(self.catalogue.images == image.id)
        if offset >= whole.cell_count:
            return []
        counts = np.minimum(whole.counts - offset, limit)
        piece = replace(whole, first_rows=whole.first_rows + offset, counts=counts)
        return self._rows(image, self._read(piece))

    def stage_ids(self, image: Image) -> NDArray[np.int64]:
        """Of each of the image's cells, by position, without making a row for any."""
        start = self.catalogue.starts[np.searchsorted(self.catalogue.images, image.id)]
        return self._calls(int(start), image.cell_count).stages

    def rows(self, image: Image) -> Iterator[CellRow]:
        for piece in self.catalogue.select(self.catalogue.images == image.id).pieces(ROWS_AT_ONCE):
            yield from self._rows(image, self._read(piece))

    def at(self, ordinals: Ints) -> list[CellRow]:
        """Cells from anywhere in the project, in this order."""
        ids = cell_ids(self._session, self.catalogue, ordinals)
        images = self.catalogue.images[self.catalogue.locate(ordinals)[0]].tolist()
        records = self.catalogue.records(self._folder, ordinals)
        return self._join(ids, images, records, self.calls(ordinals))

    def _rows(self, image: Image, part: Part) -> list[CellRow]:
        return self._join(part.ids, [image.id] * len(part.ids), part.records, part.calls)

    def _join(
        self, ids: Sequence[int], images: Sequence[int], records: NDArray[Any], calls: Calls
    ) -> list[CellRow]:
        places = records[["number", "x", "y", "on_border"]].tolist()
        confidence = np.where(np.isnan(calls.confidence), None, calls.confidence)  # type: ignore[call-overload]
        known = self._tree.known(calls.stages, sure_levels(self.rules, calls))
        said = zip(
            map(self._names.get, calls.stages.tolist()),
            (SOURCES[source] for source in calls.sources),
            confidence,
            map(self._names.get, known.tolist()),
            self._caller.called(calls).tolist(),
            strict=True,
        )
        rows = zip(ids, images, places, said, strict=True)
        return [CellRow._make((id_, image, *place, *facts)) for id_, image, place, facts in rows]

    def parts(self, cells: int) -> Iterator[Part]:
        return map(self._read, self.catalogue.pieces(cells))

    def _read(self, part: Catalogue) -> Part:
        """Only the ids come from the database: its rows cost far more than a block's."""
        first, last = int(part.images[0]), int(part.images[-1])
        ours = select(Image.id).where(in_project(self._project), Image.id.between(first, last))
        entry = np.searchsorted(self.catalogue.images, first)
        skipped = int(part.first_rows[0] - self.catalogue.first_rows[entry])
        positions = Cell.position.between(skipped, skipped + part.cell_count - 1)
        query = select(Cell.id).where(Cell.image_id.in_(ours), positions)
        ordered = query.order_by(Cell.image_id, Cell.position)
        ids = [row[0] for row in plain_rows(self._session, ordered)]
        start = int(self.catalogue.starts[entry]) + skipped
        records = part.records(self._folder, np.arange(part.cell_count))
        return Part(part, ids, records, self._calls(start, part.cell_count))

    def _calls(self, start: int, count: int) -> Calls:
        return self.calls(np.arange(start, start + count))

    def calls(self, ordinals: Ints) -> Calls:
        """The model's, or a person's where there is a label."""
        calls = self.predictions.calls(ordinals)
        _, rows, here = np.intersect1d(ordinals, self.labelled, True, return_indices=True)
        calls.stages[rows] = self.people.stages[here]
        calls.sources[rows] = SOURCES.index("human")
        calls.confidence[rows] = np.nan
        return calls
