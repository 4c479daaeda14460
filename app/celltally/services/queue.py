"""The labelling queue: a short ranked list, handed out under leases."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import (
    BigInteger,
    ColumnElement,
    Double,
    Select,
    String,
    bindparam,
    cast,
    delete,
    exists,
    func,
    insert,
    literal,
    null,
    select,
    update,
)
from sqlalchemy.orm import Session

from celltally.db.tables import Cell, Image, Lease, Project, QueueEntry, Sample, Stage, User, Vote
from celltally.learning.thresholds import SOURCES
from celltally.services import audits, images, models, quality, samples, second_looks
from celltally.storage.catalogue import Catalogue, Ints
from celltally.storage.folder import DataFolder
from celltally.storage.picks import Picks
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
    image_id: int
    well: str | None
    treatment: str | None


def entries(catalogue: Catalogue, picks: Picks) -> Entries:
    """Cells that were picked from arrays, ready for `replace` or `extend`."""
    at, positions = catalogue.locate(picks.ordinals)
    arrays = (catalogue.images[at], catalogue.blocks[at], positions, picks.stages, picks.confidence)
    return [
        {
            "image": image,
            "block": block,
            "at": position,
            "why": reason,
            "stage": None if stage == NO_STAGE else stage,
            "sureness": None if stage == NO_STAGE else sureness,
            "odds": picks.chance,
        }
        for reason, image, block, position, stage, sureness in zip(
            picks.reasons, *(array.tolist() for array in arrays), strict=True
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
    kinds = {
        "why": String,
        "stage": BigInteger,
        "sureness": Double,
        "odds": Double,
        "place": BigInteger,
    }
    values: list[Any] = [cast(bindparam(name), kind) for name, kind in kinds.items()]
    same_list = (QueueEntry.reason == "audit") == (values[0] == "audit")
    source = (
        select(literal(project.id), Cell.id, *values)
        .join_from(Cell, Image)
        .where(Cell.image_id == bindparam("image"), Cell.position == bindparam("at"))
        .where(Image.block_id == bindparam("block"), Image.project_id == project.id)
        .where(~exists().where(QueueEntry.cell_id == Cell.id, same_list))
    )
    columns = ["project_id", "cell_id", "reason", "suggestion_id", "confidence", "chance", "rank"]
    ranked = [entry | {"place": rank} for rank, entry in enumerate(picked, (last or 0) + 1)]
    session.connection().execute(insert(QueueEntry).from_select(columns, source), ranked)


def release(session: Session, project: Project, user: User) -> None:
    _end_leases(session, project, Lease.user_id == user.id)


def renew(session: Session, project: Project, user: User) -> None:
    """Leases that have lapsed are still the holder's until someone else asks for cells."""
    held = update(Lease).filter_by(project_id=project.id, user_id=user.id)
    session.execute(held.values(expires_at=time.time() + LEASE_SECONDS))


def lease(
    session: Session, project: Project, user: User, size: int, any_cell: bool = False
) -> list[Offer]:
    """The best cells that nobody holds or has labelled, and that this person has not passed.

    Audits are mixed in, in proportion, so the queue still ends when no cell is doubtful.
    """
    _end_leases(session, project, Lease.expires_at < time.time())
    passed_over = ["audit"] if any_cell else ["audit", "check"]
    rows = _open_entries(session, project, user, QueueEntry.reason.not_in(passed_over), size)
    seconds = _second_looks(session, project, user, size)
    kept = max(size - len(seconds), min(len(rows), size // 2))  # they fill up a short batch
    rows, seconds, size = rows[:kept], seconds[: size - kept], kept
    if count := audits.due(session, project, size, len(rows)):
        drawn = _open_entries(session, project, user, QueueEntry.reason == "audit", count)
        drawn_cells = {row[0].cell_id for row in drawn}
        rows = [*drawn, *(row for row in rows if row[0].cell_id not in drawn_cells)][:size]
    rows = [*seconds, *rows]
    leases = [_lease_of(row[0], user) for row in rows]
    session.add_all(leases)
    audits.note_offered(session, project, leases)
    return [_offer(*row) for row in rows]


def _open_entries(
    session: Session, project: Project, user: User, kind: ColumnElement[bool], size: int
) -> Sequence[Any]:
    query = (
        _offerable(QueueEntry, Stage.name)
        .join(QueueEntry, QueueEntry.cell_id == Cell.id)
        .outerjoin(Stage, Stage.id == QueueEntry.suggestion_id)
        .where(QueueEntry.project_id == project.id, kind)
        .where(~exists().where(Vote.cell_id == Cell.id, _closed_to(user)))
    )
    return session.execute(query.order_by(QueueEntry.rank).limit(size)).all()


def _second_looks(session: Session, project: Project, user: User, size: int) -> list[Any]:
    """As `_open_entries` gives them."""
    if not project.second_share:
        return []
    query = _offerable(Cell.id, null()).where(Cell.id.in_(second_looks.wanted(project, user)))
    return [
        (QueueEntry(project_id=project.id, cell_id=row[0], reason="second"), *row[1:])
        for row in session.execute(query.limit(size))
    ]


def _offerable(*first: Any) -> Select[Any]:
    return (
        select(*first, Image.id, Image.name, Cell.x, Cell.y, Sample)
        .select_from(Cell)
        .join(Image)
        .outerjoin(Sample)
        .where(Cell.position.is_not(None), Image.excluded.is_(None), Sample.excluded.is_(None))
        .where(~exists().where(Lease.cell_id == Cell.id))
    )


def _offer(
    entry: QueueEntry,
    stage: str | None,
    image_id: int,
    image: str,
    x: float,
    y: float,
    sample: Sample | None,
) -> Offer:
    blind = entry.reason == "audit" or stage is None
    suggested = (None, None) if blind else (stage, entry.confidence)
    well, treatment = (
        (samples.well_name(sample), samples.treatment_name(sample)) if sample else (None, None)
    )
    return Offer(entry.cell_id, image, x, y, entry.reason, *suggested, image_id, well, treatment)


def _end_leases(session: Session, project: Project, which: ColumnElement[bool]) -> None:
    ended = delete(Lease).where(Lease.project_id == project.id, which).returning(Lease)
    audits.note_unlabelled(session, project, session.scalars(ended).all())


def reserves(
    session: Session, folder: DataFolder, project: Project, user: User, any_cell: bool
) -> Entries:
    """More cells from the whole project, for when the list runs out between retrains."""
    predictions = models.predictions(session, folder, project)
    catalogue, trained = predictions.catalogue, bool(models.newest(session, project))
    doubtful_only = trained and not any_cell
    free = _near_doubt(predictions) if doubtful_only else np.ones(catalogue.cell_count, bool)
    free[_taken(session, project, user, catalogue)] = False
    excluded = np.isin(catalogue.images, list(quality.exclusions(session, project)))
    ordinals = np.flatnonzero(free & ~np.repeat(excluded, catalogue.counts))
    if doubtful_only:
        ordinals = ordinals[predictions.calls(ordinals).sources == UNCERTAIN]
    ordinals = np.random.default_rng().choice(ordinals, min(LENGTH, len(ordinals)), replace=False)
    calls = predictions.calls(ordinals)
    reason = "start" if not trained else "check" if any_cell else "uncertain"
    return entries(
        catalogue, Picks(ordinals, [reason] * len(ordinals), calls.stages, calls.confidence)
    )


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


def _lease_of(entry: QueueEntry, user: User) -> Lease:
    shown = ("project_id", "cell_id", "reason", "suggestion_id", "confidence", "chance")
    copied = {name: getattr(entry, name) for name in shown}
    return Lease(**copied, user_id=user.id, expires_at=time.time() + LEASE_SECONDS)
