"""Each cell with its stage and source, in the order of the catalogue."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from celltally.db.tables import Cell, Image, Project
from celltally.learning.thresholds import SOURCES
from celltally.services import labels, models, stages
from celltally.services.images import in_project
from celltally.storage.catalogue import Catalogue
from celltally.storage.folder import DataFolder
from celltally.storage.scores import Calls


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


@dataclass(frozen=True)
class Part:
    catalogue: Catalogue
    cells: Sequence[CellRow]


class CellReader:
    """Everything that it returns comes from one model version and one state of the labels."""

    def __init__(self, session: Session, folder: DataFolder, project: Project) -> None:
        self._session, self._project = session, project
        self._predictions = models.predictions(session, folder, project)
        self.catalogue = self._predictions.catalogue
        self._people = labels.labelled(session, project)
        self._labelled = self.catalogue.ordinals(self._people.images, self._people.positions)
        self._names = {stage.id: stage.name for stage in stages.list_stages(session, project)}

    def of_image(self, image: Image) -> list[CellRow]:
        return self._rows(image.id, image.id)

    def parts(self, cells: int) -> Iterator[Part]:
        for part in self.catalogue.split(cells):
            yield Part(part, self._rows(int(part.images[0]), int(part.images[-1])))

    def _rows(self, first_image: int, last_image: int) -> list[CellRow]:
        ours = select(Image.id).where(
            in_project(self._project), Image.id.between(first_image, last_image)
        )
        query = select(Cell.id, Cell.image_id, Cell.number, Cell.x, Cell.y, Cell.on_border).where(
            Cell.image_id.in_(ours), Cell.position.is_not(None)
        )
        rows = (
            self._session.connection().execute(query.order_by(Cell.image_id, Cell.position)).all()
        )
        start = int(self.catalogue.starts[np.searchsorted(self.catalogue.images, first_image)])
        calls = self._calls(start, len(rows))
        confidence = np.where(np.isnan(calls.confidence), None, calls.confidence)  # type: ignore[call-overload]
        return [
            CellRow(*row, self._names.get(stage), SOURCES[source], sureness)
            for row, stage, source, sureness in zip(
                rows, calls.stages.tolist(), calls.sources.tolist(), confidence, strict=True
            )
        ]

    def _calls(self, start: int, count: int) -> Calls:
        calls = self._predictions.calls(np.arange(start, start + count))
        here = (self._labelled >= start) & (self._labelled < start + count)
        rows = self._labelled[here] - start
        calls.stages[rows] = self._people.stages[here]
        calls.sources[rows] = SOURCES.index("human")
        calls.confidence[rows] = np.nan
        return calls
