"""The log of what people said about each cell, and their notes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from celltally.db.batches import in_batches
from celltally.db.tables import Cell, Image, Label, Lease, Project, StageChange, User
from celltally.services import blinding, images, labels, models, stages
from celltally.storage.folder import DataFolder
from celltally.storage.scores import NO_STAGE


@dataclass(frozen=True)
class Entry:
    cell: int
    image: str
    time: float
    person: str
    action: str
    stage: str | None
    reason: str  # why the cell was shown
    suggestion: str | None  # for an audit, the prediction that was hidden
    confidence: float | None
    note: str | None


@dataclass(frozen=True)
class History:
    entries: list[Entry]  # the oldest first
    notes: dict[str, str]  # as they stand, by person


def of_cell(session: Session, project: Project, cell_id: int, user: User) -> History:
    """Someone who is asked for a blind answer on it sees only their own entries."""
    images.get_cell(session, project, cell_id)
    lease, only = session.get(Lease, cell_id), [Label.cell_id == cell_id]
    if lease and lease.user_id == user.id and lease.reason in blinding.REASONS:
        only.append(Label.user_id == user.id)
    logged = list(entries(session, project, *only))
    latest = {entry.person: entry.note for entry in logged if entry.action == "note"}
    return History(logged, {person: note for person, note in latest.items() if note})


def entries(session: Session, project: Project, *only: ColumnElement[bool]) -> Iterator[Entry]:
    gone = session.scalars(select(StageChange.stage).filter_by(project_id=project.id))
    names: dict[int | None, str | None] = {None: None, **{s["id"]: s["name"] for s in gone}}
    names |= {stage.id: stage.name for stage in stages.list_stages(session, project)}
    query = (
        select(Label, Image.name, User.name)
        .join_from(Label, Cell)
        .join(Image)
        .join(User, User.id == Label.user_id)
        # With + 0 the index is of no use, by which SQLite would walk all the project's cells.
        .where(Image.project_id + 0 == project.id, Image.block_id.is_not(None), *only)
    )
    for label, image, person in session.execute(query.order_by(Label.id)).yield_per(1_000):
        stage, suggestion = (
            names.get(s, "(removed)") for s in (label.stage_id, label.suggestion_id)
        )
        who = (label.cell_id, image, label.created_at, person)
        yield Entry(
            *who, label.action, stage, label.reason, suggestion, label.confidence, label.note
        )


def latest(session: Session) -> int:
    """How far the log has come."""
    return session.scalar(select(func.max(Label.id))) or 0


def changed_since(session: Session, user: User, cell_ids: Sequence[int], seen: int) -> bool:
    """Whether this person has said something of these cells since the log was at `seen`."""
    own = select(Label.id).filter_by(user_id=user.id)
    logged = (session.scalars(own.where(Label.cell_id.in_(some))) for some in in_batches(cell_ids))
    return any(id_ > seen for ids in logged for id_ in ids)


def set_note(session: Session, project: Project, user: User, cell_id: int, text: str) -> int:
    """Returns how many notes that changed."""
    labels.check_cells(session, project, [cell_id])
    own = {"cell_id": cell_id, "user_id": user.id, "action": "note"}
    before = session.scalar(select(Label.note).filter_by(**own).order_by(Label.id.desc()).limit(1))
    if (text := text.replace("\0", "").strip()) == (before or ""):
        return 0
    session.add(Label(**own, reason="note", note=text))
    return 1


def predictions_of(
    session: Session, folder: DataFolder, project: Project, cell_ids: Sequence[int]
) -> dict[int, tuple[int, float]]:
    """The published model's stage and confidence, for those that it has scored."""
    predictions = models.predictions(session, folder, project)
    found: dict[int, tuple[int, float]] = {}
    present = (images.in_project(project), Cell.position.is_not(None))
    query = select(Cell.id, Cell.image_id, Cell.position).join(Image).where(*present)
    for some in in_batches(cell_ids):
        rows = list(map(tuple, session.execute(query.where(Cell.id.in_(some)))))
        ids, image_ids, positions = np.array(rows, np.int64).reshape(-1, 3).T
        calls = predictions.calls(predictions.catalogue.ordinals(image_ids, positions))
        said = zip(ids.tolist(), calls.stages.tolist(), calls.confidence.tolist(), strict=True)
        found |= {cell: (stage, sure) for cell, stage, sure in said if stage != NO_STAGE}
    return found
