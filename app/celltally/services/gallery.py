"""The cells behind a number of the counts, a page at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray
from sqlalchemy.orm import Session

from celltally.db.tables import Project
from celltally.errors import NotFoundError
from celltally.learning.thresholds import SOURCES
from celltally.services import counts
from celltally.services.cells import CellReader, CellRow
from celltally.services.census import Census, Counted, census
from celltally.services.names import folded
from celltally.storage.folder import DataFolder

_NOTHING = Counted.join(([], 0, 0))


@dataclass(frozen=True)
class Filter:
    """Names, as the counts give them. A cell must match all that are set."""

    stage: str | None = None  # with its sub-stages
    treatment: str | None = None
    well: str | None = None
    image: str | None = None
    called_positive: bool = False  # whatever the stage


class Gallery:
    """The tallies say which images hold a page's cells, so only those are read."""

    def __init__(
        self, session: Session, folder: DataFolder, project: Project, wanted: Filter
    ) -> None:
        self._session, self._folder, self._project = session, folder, project
        self._census = taken = census(session, folder, project)
        self._stages, self._called = _stages(taken, wanted.stage), wanted.called_positive
        images, columns, cells = (taken.called or _NOTHING) if self._called else taken.sources
        of_stage = self._called | self._stages[columns // len(SOURCES)]
        matching = cells * of_stage * self._images(wanted)[images]
        self._sizes = np.bincount(images, matching, len(taken.images)).astype(np.int64)
        self.total = int(self._sizes.sum())

    def cells(self, offset: int, limit: int) -> list[CellRow]:
        """In the order of the images."""
        starts = np.cumsum(self._sizes) - self._sizes
        touched = (self._sizes > 0) & (starts + self._sizes > offset) & (starts < offset + limit)
        if not touched.any():
            return []
        skipped = offset - int(starts[touched][0])
        return list(islice(self._read(touched), skipped, skipped + limit))

    def _read(self, images: NDArray[np.bool_]) -> Iterator[CellRow]:
        names = [*(stage.name for stage in self._census.stages), None]
        wanted = dict(zip(names, self._stages.tolist(), strict=True))
        reader, border = (
            CellReader(self._session, self._folder, self._project),
            self._project.count_border,
        )
        for index in np.flatnonzero(images).tolist():
            for cell in reader.rows(self._census.images[index]):
                matches = cell.called_positive if self._called else wanted[cell.stage]
                if matches and (border or not cell.on_border):
                    yield cell

    def _images(self, wanted: Filter) -> NDArray[np.bool_]:
        """The counts decide what is in a group, so what is excluded there is left out here."""
        named: dict[counts.By, str | None] = {
            "treatment": wanted.treatment,
            "well": wanted.well,
            "image": wanted.image,
        }
        members = [self._members(by, name) for by, name in named.items() if name]
        return np.asarray(np.all(members, axis=0)) if members else self._census.included()

    def _members(self, by: counts.By, name: str) -> NDArray[np.bool_]:
        counted = counts.count(self._session, self._folder, self._project, by)
        if name not in counted.groups:
            raise NotFoundError(f"The counts have no {by} named “{name}”.")
        return np.asarray(counted.group_of == counted.groups.index(name))


def _stages(taken: Census, name: str | None) -> NDArray[np.bool_]:
    """For each stage, and then for "no stage", whether it is wanted."""
    if not name:
        return np.array([*(not stage.built_in for stage in taken.stages), True])
    names = [folded(stage.name) for stage in taken.stages]
    if folded(name) not in names:
        raise NotFoundError(f"There is no stage named “{name}”.")
    return np.append(taken.reading.above[:, names.index(folded(name))] > 0, False)
