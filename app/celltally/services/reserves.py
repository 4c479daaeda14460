"""More cells for the queue from the whole project, for when its list runs out between retrains."""

import time

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from celltally.db.tables import Lease, Project, User, Vote
from celltally.learning.thresholds import SOURCES
from celltally.services import images, models, quality, queue
from celltally.storage.catalogue import Catalogue, Ints, grouped
from celltally.storage.folder import DataFolder
from celltally.storage.picks import Picks
from celltally.storage.scores import Predictions

UNCERTAIN = SOURCES.index("uncertain")
CELLS_AT_ONCE = 100_000  # images are searched in random order, until enough cells are found


def find(
    session: Session, folder: DataFolder, project: Project, user: User, any_cell: bool
) -> queue.Entries:
    predictions = models.predictions(session, folder, project)
    catalogue, trained = predictions.catalogue, bool(models.newest(session, project))
    doubtful_only, rng = trained and not any_cell, np.random.default_rng()
    entries = _in_doubt(predictions) if doubtful_only else np.arange(len(catalogue.counts))
    excluded = np.isin(catalogue.images[entries], list(quality.exclusions(session, project)))
    entries, taken = rng.permutation(entries[~excluded]), _taken(session, project, user, catalogue)
    found = np.empty(0, np.int64)
    for _, some in grouped(np.cumsum(catalogue.counts[entries]) // CELLS_AT_ONCE):
        free = np.setdiff1d(catalogue.cells_of(entries[some]), taken, assume_unique=True)
        if not project.count_border:
            free = free[~catalogue.on_border(folder, free)]
        wanted = predictions.calls(free).sources == UNCERTAIN if doubtful_only else slice(None)
        if len(found := np.append(found, free[wanted])) >= queue.LENGTH:
            break
    found = rng.choice(found, min(queue.LENGTH, len(found)), replace=False)
    calls = predictions.calls(found)
    reasons = ["start" if not trained else "check" if any_cell else "uncertain"] * len(found)
    return queue.entries(session, catalogue, Picks(found, reasons, calls.stages, calls.confidence))


def _in_doubt(predictions: Predictions) -> Ints:
    """The images that have an uncertain cell. An empty queue is asked again and again."""
    tallies = predictions.tallies()
    return np.unique(tallies["entry"][tallies["source"] == UNCERTAIN])


def _taken(session: Session, project: Project, user: User, catalogue: Catalogue) -> Ints:
    voted = select(Vote.cell_id).where(Vote.project_id == project.id, queue.closes(user.id))
    held = select(Lease.cell_id).where(
        Lease.project_id == project.id, Lease.expires_at >= time.time()
    )
    return images.ordinals(session, catalogue, voted.union(held))
