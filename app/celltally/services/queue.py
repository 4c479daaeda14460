"""The labelling queue: a short ranked list, handed out under leases."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import bindparam, delete, exists, func, insert, literal, select
from sqlalchemy.orm import Session

from celltally.db.tables import Cell, Image, Lease, Project, QueueEntry, Stage, User, Vote
from celltally.learning.thresholds import SOURCES
from celltally.services import images, models
from celltally.storage.catalogue import Catalogue, Ints
from celltally.storage.folder import DataFolder
from celltally.storage.scores import NO_STAGE, Predictions

LENGTH = 1_000
LEASE_SECONDS = 15 * 60
UNCERTAIN = SOURCES.index("uncertain")

Entries = Sequence[dict[str, Any]]


@dataclass(frozen=True)
class Offer:
    id: int
    image: str
    x: float
    y: float
    reason: str
    suggestion: str | None
    confidence: float | None


def entries(
    catalogue: Catalogue, ordinals: Ints, reason: str, stages: Ints, confidence: Any
) -> Entries:
    """Cells that were picked from arrays, ready for `replace` or `extend`."""
    at, positions = catalogue.locate(ordinals)
    columns = (catalogue.images[at], catalogue.blocks[at], positions, stages, confidence)
    return [
        {
            "image": image,
            "block": block,
            "at": position,
            "why": reason,
            "stage": None if stage == NO_STAGE else stage,
            "sureness": None if stage == NO_STAGE else sureness,
        }
        for image, block, position, stage, sureness in zip(
            *(column.tolist() for column in columns), strict=True
        )
    ]


def replace(session: Session, project: Project, picked: Entries) -> None:
    session.execute(delete(QueueEntry).filter_by(project_id=project.id))
    extend(session, project, picked)


def extend(session: Session, project: Project, picked: Entries) -> None:
    """Passes over cells that are queued already, or whose image has new outlines by now."""
    if not picked:
        return
    last = session.scalar(select(func.max(QueueEntry.rank)).filter_by(project_id=project.id))
    values: list[Any] = [bindparam(name) for name in ("why", "stage", "sureness", "place")]
    source = (
        select(literal(project.id), Cell.id, *values)
        .join_from(Cell, Image)
        .where(Cell.image_id == bindparam("image"), Cell.position == bindparam("at"))
        .where(Image.block_id == bindparam("block"))
        .where(~exists().where(QueueEntry.cell_id == Cell.id))
    )
    columns = ["project_id", "cell_id", "reason", "suggestion_id", "confidence", "rank"]
    ranked = [entry | {"place": rank} for rank, entry in enumerate(picked, (last or 0) + 1)]
    session.connection().execute(insert(QueueEntry).from_select(columns, source), ranked)


def release(session: Session, project: Project, user: User) -> None:
    session.execute(delete(Lease).filter_by(project_id=project.id, user_id=user.id))


def lease(
    session: Session, project: Project, user: User, size: int, any_cell: bool = False
) -> list[Offer]:
    """The best cells that nobody holds or has labelled, and that this person has not passed."""
    now = time.time()
    session.execute(delete(Lease).where(Lease.project_id == project.id, Lease.expires_at < now))
    query = (
        select(QueueEntry, Image.name, Cell.x, Cell.y, Stage.name)
        .join_from(QueueEntry, Cell)
        .join(Image)
        .outerjoin(Stage, Stage.id == QueueEntry.suggestion_id)
        .where(QueueEntry.project_id == project.id, Cell.position.is_not(None))
        .where(~exists().where(Lease.cell_id == Cell.id))
        .where(~exists().where(Vote.cell_id == Cell.id, _closed_to(user)))
        .where(literal(any_cell) | (QueueEntry.reason != "check"))
    )
    rows = session.execute(query.order_by(QueueEntry.rank).limit(size)).all()
    session.add_all(_lease_of(row[0], user, now + LEASE_SECONDS) for row in rows)
    return [
        Offer(entry.cell_id, image, x, y, entry.reason, stage, entry.confidence)
        for entry, image, x, y, stage in rows
    ]


def reserves(
    session: Session, folder: DataFolder, project: Project, user: User, any_cell: bool
) -> Entries:
    """More cells from the whole project, for when the list runs out between retrains."""
    predictions = models.predictions(session, folder, project)
    catalogue, trained = predictions.catalogue, bool(models.in_use(session, project))
    doubtful_only = trained and not any_cell
    free = _near_doubt(predictions) if doubtful_only else np.ones(catalogue.cell_count, bool)
    free[_taken(session, project, user, catalogue)] = False
    ordinals = np.flatnonzero(free)
    if doubtful_only:
        ordinals = ordinals[predictions.calls(ordinals).sources == UNCERTAIN]
    ordinals = np.random.default_rng().choice(ordinals, min(LENGTH, len(ordinals)), replace=False)
    calls = predictions.calls(ordinals)
    reason = "start" if not trained else "check" if any_cell else "uncertain"
    return entries(catalogue, ordinals, reason, calls.stages, calls.confidence)


def _near_doubt(predictions: Predictions) -> NDArray[np.bool_]:
    """Whether each cell's image has an uncertain cell. An empty queue is asked again and again."""
    tallies, counts = predictions.tallies(), predictions.catalogue.counts
    doubted = np.isin(np.arange(len(counts)), tallies["entry"][tallies["source"] == UNCERTAIN])
    return np.repeat(doubted, counts)


def _closed_to(user: User) -> Any:
    return Vote.stage_id.is_not(None) | (Vote.user_id == user.id)


def _taken(session: Session, project: Project, user: User, catalogue: Catalogue) -> Ints:
    voted = select(Vote.cell_id).where(Vote.project_id == project.id, _closed_to(user))
    held = select(Lease.cell_id).where(
        Lease.project_id == project.id, Lease.expires_at >= time.time()
    )
    return images.ordinals(session, catalogue, voted.union(held))


def _lease_of(entry: QueueEntry, user: User, expires_at: float) -> Lease:
    return Lease(
        project_id=entry.project_id,
        cell_id=entry.cell_id,
        reason=entry.reason,
        suggestion_id=entry.suggestion_id,
        confidence=entry.confidence,
        user_id=user.id,
        expires_at=expires_at,
    )
