"""People's labels. Each change is logged; a cell's stage is its most recent standing label."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Select, delete, func, insert, select
from sqlalchemy.orm import Session, aliased

from celltally.db.batches import in_batches
from celltally.db.tables import Cell, Image, Label, Lease, Project, Stage, User, Vote
from celltally.errors import InputError, NotFoundError
from celltally.services import audits, jobs, stages
from celltally.services.names import folded
from celltally.storage.catalogue import Ints

# While a batch goes on, the retrain waits for its end, or this long if the person walks away.
OPEN_BATCH_SECONDS = 20
UNDO_SECONDS = 3
PICKED = ("uncertain", "rare", "new")
QUEUED = (*PICKED, "start", "check", "audit")


@dataclass(frozen=True)
class Labelled:
    """The present cells that a person has given a stage, by ascending cell id."""

    cells: Ints
    images: Ints
    positions: Ints
    stages: Ints
    on_border: NDArray[np.bool_]
    queued: NDArray[np.bool_]  # the queue chose it, without knowing its stage
    picked: NDArray[np.bool_]  # and did so because a model doubted it


def record(
    session: Session,
    project: Project,
    user: User,
    answers: Mapping[int, str | None],
    *,
    more: bool = False,
    reason: str = "chosen",
) -> int:
    """Save a stage name, or None for "can't tell", for each cell id, and queue the retrain.

    Saying the same again changes nothing, unless a person says it after someone else disagreed.
    `reason` is logged for cells that did not come from the queue. Returns the number of changes.
    """
    known, changes = stages.by_name(session, project), 0
    for cells in in_batches(list(answers)):
        _check_cells(session, project, cells)
        before = _votes(session, user, cells)
        if reason == "recheck":  # "I looked again, and it stands" is worth logging
            before.clear()
        elif reason != "import":  # importing a file again must not undo people's corrections
            for cell in _overruled(session, user, cells):
                del before[cell]
        said = {cell: _stage_id(known, answers[cell]) for cell in cells}
        new = {cell: stage for cell, stage in said.items() if before.get(cell, -1) != stage}
        _replace_votes(session, project, user, new, reason)
        session.execute(delete(Lease).where(Lease.cell_id.in_(cells), Lease.user_id == user.id))
        changes += len(new)
    if changes or not answers:
        jobs.enqueue(session, project, "train", delay=OPEN_BATCH_SECONDS if more else 0)
    return changes


def clear(session: Session, project: Project, user: User, cell_ids: Sequence[int]) -> int:
    """Take this person's labels of these cells back. Returns how many there were."""
    changes = 0
    for cells in in_batches(cell_ids):
        _check_cells(session, project, cells)
        voted = list(_votes(session, user, cells))
        session.add_all(
            Label(cell_id=cell, user_id=user.id, action="clear", reason="undo") for cell in voted
        )
        session.execute(delete(Vote).where(Vote.cell_id.in_(voted), Vote.user_id == user.id))
        changes += len(voted)
    if changes:  # an undo is usually followed by another label
        jobs.enqueue(session, project, "train", delay=UNDO_SECONDS)
    return changes


def labelled(session: Session, project: Project) -> Labelled:
    facts = (Cell.image_id, Cell.position, Vote.stage_id, Cell.on_border)
    why = (Label.reason.in_(QUEUED), Label.reason.in_(PICKED))
    query = (
        select(Cell.id, *facts, *why).join_from(Cell, Vote).join(Label, Label.id == Vote.label_id)
    )
    rows = session.execute(query.where(*_standing(project)).order_by(Vote.label_id))
    latest = {row[0]: tuple(row) for row in rows}
    table = np.array(sorted(latest.values()), np.int64).reshape(-1, 7)
    cells, images, positions, stage_ids, on_border, queued, picked = table.T
    return Labelled(cells, images, positions, stage_ids, on_border > 0, queued > 0, picked > 0)


def answered(project: Project) -> Select[int]:
    """The ids of the cells that someone has labelled or passed over."""
    return select(Vote.cell_id).filter_by(project_id=project.id)


def count_labelled(session: Session, project: Project) -> int:
    query = select(func.count(Vote.cell_id.distinct())).join(Cell).where(*_standing(project))
    return session.scalar(query) or 0


def count_by_stage(session: Session, project: Project) -> dict[int, int]:
    stage_ids, counts = np.unique(labelled(session, project).stages, return_counts=True)
    return dict(zip(stage_ids.tolist(), counts.tolist(), strict=True))


def _standing(project: Project) -> tuple[Any, ...]:
    return Vote.project_id == project.id, Vote.stage_id.is_not(None), Cell.position.is_not(None)


def _check_cells(session: Session, project: Project, cells: Sequence[int]) -> None:
    # Filtered here and not in SQL, where the planner may walk all the project's images instead.
    owners = select(Cell.id, Image.project_id).join(Image).where(Cell.id.in_(cells))
    ours = {cell for cell, owner in session.execute(owners) if owner == project.id}
    if missing := set(cells) - ours:
        raise NotFoundError(f"There is no cell {min(missing)} in this project. Nothing was saved.")


def _stage_id(known: Mapping[str, Stage], name: str | None) -> int | None:
    if name is None:
        return None
    if folded(name) not in known:
        raise InputError(f"This project has no stage named “{name}”. Nothing was saved.")
    return known[folded(name)].id


def _votes(session: Session, user: User, cells: Sequence[int]) -> dict[int, int | None]:
    query = select(Vote.cell_id, Vote.stage_id).filter_by(user_id=user.id)
    return dict(session.execute(query.where(Vote.cell_id.in_(cells))).all())


def _overruled(session: Session, user: User, cells: Sequence[int]) -> set[int]:
    """The cells that someone gave another stage after this person's label."""
    later = aliased(Vote)
    query = select(Vote.cell_id).where(Vote.user_id == user.id, Vote.cell_id.in_(cells))
    disagrees = (later.label_id > Vote.label_id) & (later.stage_id != Vote.stage_id)
    return set(session.scalars(query.join(later, (later.cell_id == Vote.cell_id) & disagrees)))


def _replace_votes(
    session: Session, project: Project, user: User, said: Mapping[int, int | None], reason: str
) -> None:
    if not said:
        return
    leases = session.scalars(select(Lease).where(Lease.cell_id.in_(said), Lease.user_id == user.id))
    shown = {lease.cell_id: lease for lease in leases}
    audits.note_answered(session, project, list(shown.values()), said)
    entries = [_entry(cell, user, stage, shown.get(cell), reason) for cell, stage in said.items()]
    logged = session.execute(insert(Label).returning(Label.cell_id, Label.id), entries).all()
    session.execute(delete(Vote).where(Vote.cell_id.in_(said), Vote.user_id == user.id))
    voter = {"project_id": project.id, "user_id": user.id}
    votes = [
        voter | {"cell_id": cell, "stage_id": said[cell], "label_id": id_} for cell, id_ in logged
    ]
    session.execute(insert(Vote), votes)


def _entry(
    cell: int, user: User, stage: int | None, lease: Lease | None, reason: str
) -> dict[str, Any]:
    return {
        "cell_id": cell,
        "user_id": user.id,
        "action": "unsure" if stage is None else "label",
        "stage_id": stage,
        "reason": lease.reason if lease else reason,
        "suggestion_id": lease.suggestion_id if lease else None,
        "confidence": lease.confidence if lease else None,
    }
