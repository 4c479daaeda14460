"""Cells that look like a given one, and cells that look like no labelled one."""

from itertools import chain

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select
from sqlalchemy.orm import Session

from celltally.db.tables import Project, SketchFile
from celltally.learning.sketching import Sketches, nearest, novel
from celltally.storage.catalogue import Catalogue, Ints
from celltally.storage.folder import DataFolder
from celltally.storage.sketches import Sketcher, StoredSketches

FOUND = 480
# Of cells that the worker has not reached, so many feature values are sketched while people wait.
VALUES_AT_ONCE = 3_000_000
FITTED_AT_ONCE = 500
NEW_SAMPLE = (2_000, 40_000)  # the least and the most; in between, what these comparisons allow
NEW_COMPARISONS = 15_000_000


def sketch_keys(session: Session, project: Project) -> tuple[str | None, list[str]]:
    """The basis in use, and its files, newest first."""
    query = select(SketchFile.key, SketchFile.is_basis).order_by(SketchFile.id.desc())
    rows = session.execute(query.filter_by(project_id=project.id, unused_since=None)).all()
    basis = next((key for key, is_basis in rows if is_basis), None)
    return basis, [key for key, is_basis in rows if not is_basis]


class Likeness:
    """Searches the `wanted` cells of a catalogue, which has some. Cells are ordinals."""

    def __init__(
        self,
        session: Session,
        folder: DataFolder,
        project: Project,
        catalogue: Catalogue,
        wanted: NDArray[np.bool_],
    ) -> None:
        self._folder, self._catalogue, self._seed = folder, catalogue, project.seed
        basis, keys = sketch_keys(session, project)
        self._stored = StoredSketches(folder, keys, catalogue)
        self._room = VALUES_AT_ONCE // len(catalogue.columns(folder))
        self._missing = np.repeat(self._stored.missing, catalogue.counts)
        self._fresh = between(wanted & self._missing, 0, self._room)
        self._searched = wanted & ~self._missing
        self._searched[self._fresh] = True
        self.unsearched = int(np.count_nonzero(wanted) - np.count_nonzero(self._searched))
        some = self._fresh[:: 1 + len(self._fresh) // FITTED_AT_ONCE]
        self._sketcher = (
            Sketcher.load(folder, basis) if basis else Sketcher.fit(folder, catalogue, some)
        )

    def like(self, cell: int) -> Ints:
        """The most alike first."""
        fresh = (self._fresh, self._sketches(self._fresh))
        runs = chain([fresh], self._stored.runs(self._searched))
        return nearest(self._sketches(np.array([cell]))[0], runs, FOUND)

    def unlike(self, labelled: Ints) -> Ints:
        """The same cells each time, until the labels change."""
        rng, count = np.random.default_rng([self._seed, len(labelled)]), len(self._searched)
        size = int(np.clip(NEW_COMPARISONS // (len(labelled) + 1), *NEW_SAMPLE))
        share = np.count_nonzero(self._searched) / count
        if share < 0.1:
            sample = rng.permutation(np.flatnonzero(self._searched))[:size]
        else:
            sample = rng.choice(count, min(count, round(size / share)), replace=False)
            sample = sample[self._searched[sample]]
        late = self._missing[labelled]
        known = self._sketches(np.concatenate([labelled[~late], labelled[late][: self._room]]))
        return np.asarray(sample[novel(self._sketches(sample), known, FOUND, self._seed)])

    def _sketches(self, ordinals: Ints) -> Sketches:
        late = self._missing[ordinals]
        made = self._sketcher.sketch(self._folder, self._catalogue, ordinals[late])
        sketches = np.empty((len(ordinals), made.shape[1]), np.int8)
        sketches[late] = made
        self._stored.fill(sketches, ordinals)
        return sketches


def between(cells: NDArray[np.bool_], offset: int, limit: int) -> Ints:
    """As `flatnonzero(cells)[offset:][:limit]`, without a list of millions."""
    found, step = np.empty(0, np.int64), 100_000
    for start in range(0, len(cells), step):
        if len(found) < limit:
            some = np.flatnonzero(cells[start : start + step])
            found = np.concatenate([found, start + some[offset : offset + limit - len(found)]])
            offset = max(offset - len(some), 0)
    return found
