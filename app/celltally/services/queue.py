"""The labelling queue: a short ranked list, handed out under leases."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import (
    BigInteger,
    BindParameter,
    Boolean,
    ColumnElement,
    Double,
    Row,
    Select,
    String,
    bindparam,
    delete,
    func,
    insert,
    literal,
    null,
    select,
)
from sqlalchemy.orm import Session

from celltally.db.bulk import sent_rows
from celltally.db.tables import Cell, Image, Lease, Project, QueueEntry, Sample, Stage, User, Vote
from celltally.services import audits, images, leases, samples, second_looks
from celltally.storage.catalogue import Catalogue
from celltally.storage.picks import Picks
from celltally.storage.scores import NO_STAGE

LENGTH = 1_000

Entries = Sequence[tuple[Any, ...]]
_Query = Select[*tuple[Any, ...]]
_Rows = Sequence[Row[*tuple[Any, ...]]]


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


def entries(session: Session, catalogue: Catalogue, picks: Picks) -> Entries:
    """Cells that were picked from arrays, ready for `replace` or `extend`."""
    cells = images.cell_ids(session, catalogue, picks.ordinals)
    guesses = zip(picks.stages.tolist(), picks.confidence.tolist(), strict=True)
    return [
        (cell, reason, *((None, None) if guess[0] == NO_STAGE else guess), picks.chance)
        for cell, reason, guess in zip(cells, picks.reasons, guesses, strict=True)
        if cell
    ]


def replace(session: Session, project: Project, picked: Entries) -> None:
    session.execute(delete(QueueEntry).filter_by(project_id=project.id))
    _append(session, project, picked, first_rank=0)


def extend(session: Session, project: Project, picked: Entries) -> None:
    """With cells that are no audits. Those that are queued already move to the end."""
    again = QueueEntry.cell_id.in_([entry[0] for entry in picked]), QueueEntry.reason != "audit"
    session.execute(delete(QueueEntry).where(*again))
    last = session.scalar(select(func.max(QueueEntry.rank)).filter_by(project_id=project.id))
    _append(session, project, picked, first_rank=(last or 0) + 1)


def _append(session: Session, project: Project, picked: Entries, first_rank: int) -> None:
    """Passes over the cells of images that were deleted meanwhile."""
    whole = dict.fromkeys(("project_id", "rank", "cell_id"), BigInteger)
    sent = sent_rows(
        **whole, reason=String, suggestion_id=BigInteger, confidence=Double, chance=Double
    )
    home = select(Image.project_id).join(Cell).where(Cell.id == sent.c.cell_id).scalar_subquery()
    statement = insert(QueueEntry).from_select(
        sent.c.keys(), select(sent).where(home == project.id)
    )
    rows = [(project.id, rank, *entry) for rank, entry in enumerate(picked, first_rank)]
    session.connection().execute(statement, {"rows": rows})


def lease(
    session: Session, project: Project, user: User, size: int, any_cell: bool = False
) -> list[Offer]:
    """The best cells that nobody holds or has labelled, and that this person has not passed.

    Audits are mixed in, in proportion, so the queue still ends when no cell is doubtful.
    """
    leases.end_lapsed(session, project)
    rows = _first(session, _ANY if any_cell else _DOUBTFUL, project, user, size)
    seconds = _second_looks(session, project, user, size)
    kept = max(size - len(seconds), min(len(rows), size // 2))  # they fill up a short batch
    rows, seconds, size = rows[:kept], seconds[: size - kept], kept
    if count := audits.due(session, project, size, len(rows)):
        drawn = _first(session, _AUDITS, project, user, count)
        drawn_cells = {row.cell_id for row in drawn}
        rows = [*drawn, *(row for row in rows if row.cell_id not in drawn_cells)][:size]
    rows = [*seconds, *rows]
    leases.grant(session, project, [audits.Held(project.id, user.id, *row[:5]) for row in rows])
    return [_offer(row) for row in rows]


def closes(user_id: int | BindParameter[int]) -> ColumnElement[bool]:
    """Whether a vote keeps its cell from being offered to this person."""
    return Vote.stage_id.is_not(None) | (Vote.user_id == user_id)


def _first(session: Session, query: _Query, project: Project, user: User, size: int) -> _Rows:
    given = {"project": project.id, "user": user.id, "size": size, "border": project.count_border}
    return session.execute(query, given).all()


def _second_looks(session: Session, project: Project, user: User, size: int) -> _Rows:
    if not project.second_share:
        return []
    query = _offerable(literal("second").label("reason"), null(), null(), null(), null())
    query = query.where(
        Cell.id.in_(second_looks.wanted(project, user)), _none(Lease.cell_id == Cell.id)
    )
    return session.execute(query.limit(size)).all()


def _offerable(*shown: Any) -> _Query:
    """A row begins as `Held` ends, and then has the suggestion's name."""
    return (
        select(Cell.id.label("cell_id"), *shown, Image.id, Image.name, Cell.x, Cell.y, Sample)
        .select_from(Cell)
        .join(Image)
        .outerjoin(Sample)
        .where(Cell.position.is_not(None), Image.excluded.is_(None), Sample.excluded.is_(None))
    )


def _offer(row: Sequence[Any]) -> Offer:
    cell, reason, _, confidence, _, stage, image_id, image, x, y, sample = row
    if reason == "audit" or stage is None:
        stage = confidence = None
    conditions = samples.well_name(sample), samples.treatment_name(sample)
    return Offer(cell, image, x, y, reason, stage, confidence, image_id, *conditions)


def _none(*conditions: ColumnElement[bool]) -> ColumnElement[bool]:
    """Postgres makes a join of NOT EXISTS, and would plan for longer than the query runs."""
    return select(func.count()).where(*conditions).scalar_subquery() < 1


def _open_entries(kind: ColumnElement[bool]) -> _Query:
    shown = QueueEntry.reason, QueueEntry.suggestion_id, QueueEntry.confidence, QueueEntry.chance
    stage = select(Stage.name).where(Stage.id == QueueEntry.suggestion_id).scalar_subquery()
    closing = Vote.cell_id == QueueEntry.cell_id, closes(bindparam("user"))
    return (
        _offerable(*shown, stage)
        .join(QueueEntry, QueueEntry.cell_id == Cell.id)
        .where(QueueEntry.project_id == bindparam("project"), kind)
        .where(bindparam("border", type_=Boolean) | ~Cell.on_border)
        .where(_none(*closing), _none(Lease.cell_id == QueueEntry.cell_id))
        .order_by(QueueEntry.rank)
        .limit(bindparam("size", type_=BigInteger))
    )


_AUDITS = _open_entries(QueueEntry.reason == "audit")
_ANY = _open_entries(QueueEntry.reason != "audit")
_DOUBTFUL = _ANY.where(QueueEntry.reason != "check")
