"""People's labels. Each change is logged; a cell's stage is its most recent standing label."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Select, bindparam, delete, exists, func, insert, select
from sqlalchemy.orm import Session, aliased

from celltally.db.batches import in_batches
from celltally.db.plain import plain_rows
from celltally.db.tables import Cell, Image, Label, Project, Stage, User, Vote
from celltally.errors import InputError, NotFoundError
from celltally.services import accounts, audits, jobs, leases
from celltally.services.names import folded
from celltally.storage.catalogue import Ints

# While a batch goes on, the retrain waits for its end, or this long if the person walks away.
OPEN_BATCH_SECONDS = 20
UNDO_SECONDS = 3
PICKED = ("uncertain", "rare", "new")
QUEUED = (*PICKED, "start", "check", "audit", "second")
# With these reasons the model's opinion or another person's was in view.
INFORMED = ("recheck", "gallery", "field", "settle", "cluster", "review", "undo")

# Made once: for one label, making a statement takes longer than running it.
_MINE = Vote.cell_id.in_(bindparam("cells")), Vote.user_id == bindparam("user")
_VOTES = select(Vote.cell_id, Vote.stage_id).where(*_MINE)
_STAGES = select(Stage.id, Stage.name).filter_by(project_id=bindparam("project"))
_LOG, _CAST, _UNCAST = (
    insert(Label).returning(Label.cell_id, Label.id),
    insert(Vote),
    delete(Vote).where(*_MINE),
)
# Not filtered by project, or the planner may walk all the project's images instead.
_HOMES = (
    select(Cell.id, Project.id, Project.deleted_from_id)
    .join_from(Cell, Image)
    .join(Project)
    .where(Cell.id.in_(bindparam("cells")))
)


class Shown(NamedTuple):
    reason: str
    suggestion_id: int | None = None
    confidence: float | None = None


class Recorded(NamedTuple):
    changes: int
    before: dict[int, str | None]  # this person's earlier answers, by stage name


@dataclass(frozen=True)
class Labelled:
    """The present cells that a person has given a stage, by ascending cell id."""

    cells: Ints
    images: Ints
    positions: Ints
    stages: Ints
    users: Ints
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
    predictions: Mapping[int, tuple[int, float]] | None = None,
) -> Recorded:
    """Save a stage name, or None for "can't tell", for each cell id, and queue the retrain.

    Saying the same again changes nothing, unless a person says it after someone else disagreed.
    `reason`, and the `predictions` that were in view, are logged for cells that did not come from
    the queue.
    """
    session.flush()
    names = dict(session.connection().execute(_STAGES, {"project": project.id}).all())
    known, changes = {folded(name): id_ for id_, name in names.items()}, 0
    earlier: dict[int, str | None] = {}
    for some in in_batches(list(answers)):
        cells = _not_deleted(session, project, some)
        said = {cell: _stage_id(known, answers[cell]) for cell in cells}
        before = _votes(session, user, cells)
        stands = _needs_no_repeating(session, user, before, reason)
        new = {cell: stage for cell, stage in said.items() if stands.get(cell, -1) != stage}
        held = [each for each in leases.end_answered(session, user, cells) if each.cell_id in new]
        shown = {cell: Shown(reason, *(predictions or {}).get(cell, ())) for cell in new}
        shown |= _as_queued(session, project, user, new, reason, held)
        _uncast(session, user, [cell for cell in new if cell in before])
        _cast(session, project, user, new, shown)
        changes += len(new)
        earlier |= {cell: names[stage] if stage else None for cell, stage in before.items()}
    if changes or not answers:
        jobs.enqueue(session, project, "train", delay=OPEN_BATCH_SECONDS if more else 0)
    return Recorded(changes, earlier)


def corrected_since(session: Session, said: Mapping[int, str]) -> set[int]:
    """The cells that had this stage once, until a person corrected it. The rest is news."""
    unsaid = Vote.stage_id.is_(None) & (Vote.user_id == Label.user_id)
    later = aliased(Label)
    again = exists().where(
        later.cell_id == Label.cell_id, later.stage_id == Label.stage_id, later.id > Vote.label_id
    )
    query = (
        select(Label.cell_id, Stage.name)
        .join_from(Label, Vote, (Vote.cell_id == Label.cell_id) & (Vote.label_id > Label.id))
        .join(Stage, Stage.id == Label.stage_id)
        .where((Vote.stage_id != Label.stage_id) | unsaid, ~again)
        .where(Vote.user_id != accounts.importer(session).id)
    )
    parts = (query.where(Label.cell_id.in_(some)) for some in in_batches(list(said)))
    rows = (row for part in parts for row in session.execute(part))
    return {cell for cell, stage in rows if folded(stage) == folded(said[cell])}


def clear(session: Session, project: Project, user: User, cell_ids: Sequence[int]) -> int:
    """Take this person's labels of these cells back. Returns how many there were."""
    changes = 0
    for cells in in_batches(cell_ids):
        voted = list(_votes(session, user, _not_deleted(session, project, cells)))
        session.add_all(
            Label(cell_id=cell, user_id=user.id, action="clear", reason="undo") for cell in voted
        )
        _uncast(session, user, voted)
        changes += len(voted)
    if changes:  # an undo is usually followed by another label
        jobs.enqueue(session, project, "train", delay=UNDO_SECONDS)
    return changes


def labelled(session: Session, project: Project) -> Labelled:
    facts = (Cell.image_id, Cell.position, Vote.stage_id, Vote.user_id, Cell.on_border)
    why = (Label.reason.in_(QUEUED), Label.reason.in_(PICKED))
    query = (
        select(Cell.id, *facts, *why).join_from(Cell, Vote).join(Label, Label.id == Vote.label_id)
    )
    rows = plain_rows(session, query.where(*_standing(project)).order_by(Vote.label_id))
    table = np.array(rows, np.int64).reshape(-1, 8)
    # The latest vote gives the stage, and the first one says how the cell came to be labelled.
    first, last = (np.unique(each[:, 0], return_index=True)[1] for each in (table, table[::-1]))
    cells, images, positions, stage_ids, users, on_border = table[::-1][last, :6].T
    queued, picked = table[first, 6:].T > 0
    return Labelled(cells, images, positions, stage_ids, users, on_border > 0, queued, picked)


def answers_of(session: Session, user: User, cell_ids: Sequence[int]) -> dict[int, str | None]:
    """This person's present answers, by stage name."""
    query = select(Vote.cell_id, Stage.name).outerjoin(Stage).where(*_MINE)
    parts = (session.execute(query, _mine(user, some)) for some in in_batches(cell_ids))
    return {cell: stage for part in parts for cell, stage in part}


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


def check_cells(session: Session, project: Project, cells: Sequence[int]) -> None:
    _refuse(set(cells) - set(_not_deleted(session, project, cells)))


def _not_deleted(session: Session, project: Project, cells: Sequence[int]) -> list[int]:
    """An image that is deleted while a person labels must not cost them the rest of the batch."""
    rows = session.connection().execute(_HOMES, {"cells": cells})
    present = {cell: now == project.id for cell, now, once in rows if project.id in (now, once)}
    _refuse(set(cells) - present.keys())
    return [cell for cell in cells if present[cell]]


def _refuse(missing: set[int]) -> None:
    if missing:
        raise NotFoundError(f"There is no cell {min(missing)} in this project. Nothing was saved.")


def _stage_id(known: Mapping[str, int], name: str | None) -> int | None:
    if name is None:
        return None
    if folded(name) not in known:
        raise InputError(f"This project has no stage named “{name}”. Nothing was saved.")
    return known[folded(name)]


def _votes(session: Session, user: User, cells: Sequence[int]) -> dict[int, int | None]:
    return dict(session.connection().execute(_VOTES, _mine(user, cells)).all())


def _mine(user: User, cells: Sequence[int]) -> dict[str, object]:
    return {"user": user.id, "cells": cells}


def _needs_no_repeating(
    session: Session, user: User, votes: Mapping[int, int | None], reason: str
) -> Mapping[int, int | None]:
    if reason in ("recheck", "settle"):  # "I looked again, and it stands" is worth logging
        return {}
    if not votes or reason in ("import", "undo"):  # a file read again must not undo corrections
        return votes
    overruled = _overruled(session, user, list(votes))
    return {cell: stage for cell, stage in votes.items() if cell not in overruled}


def _overruled(session: Session, user: User, cells: Sequence[int]) -> set[int]:
    """The cells that someone gave another stage after this person's label."""
    later = aliased(Vote)
    query = select(Vote.cell_id).where(Vote.user_id == user.id, Vote.cell_id.in_(cells))
    disagrees = (later.label_id > Vote.label_id) & (later.stage_id != Vote.stage_id)
    return set(session.scalars(query.join(later, (later.cell_id == Vote.cell_id) & disagrees)))


def _as_queued(
    session: Session,
    project: Project,
    user: User,
    said: Mapping[int, int | None],
    reason: str,
    held: Sequence[audits.Held],
) -> dict[int, Shown]:
    """What the queue showed with those that came from it. It also tells the audits the answers."""
    if reason in (*INFORMED, "import"):
        audits.note_unlabelled(session, project, held)
        return {}
    shown = {each.cell_id: Shown(each.reason, each.suggestion_id, each.confidence) for each in held}
    if corrected := {cell: said[cell] for cell in said.keys() - shown.keys()}:
        audits.note_corrected(session, user.id, corrected)
        shown |= _last_queued(session, user, list(corrected))
    audits.note_answered(session, project, held, said)
    return shown


def _last_queued(session: Session, user: User, cells: Sequence[int]) -> dict[int, Shown]:
    query = select(Label.cell_id, Label.reason, Label.suggestion_id, Label.confidence).where(
        Label.cell_id.in_(cells), Label.user_id == user.id, Label.reason.in_(QUEUED)
    )
    return {row[0]: Shown._make(row[1:]) for row in session.execute(query.order_by(Label.id))}


def _undone_to(session: Session, user: User, said: Mapping[int, int | None]) -> dict[int, int]:
    """The earlier labels that said the same. A vote goes back to its old place among the others."""
    if not said:
        return {}
    query = (
        select(Label.cell_id, Label.stage_id, Label.id)
        .where(Label.cell_id.in_(said), Label.user_id == user.id, Label.reason != "undo")
        .where(Label.action.in_(("label", "unsure")))
    )
    rows = session.execute(query.order_by(Label.id))
    return {cell: id_ for cell, stage, id_ in rows if stage == said[cell]}


def _uncast(session: Session, user: User, cells: Sequence[int]) -> None:
    if cells:
        session.execute(
            _UNCAST, _mine(user, cells), execution_options={"synchronize_session": False}
        )


def _cast(
    session: Session,
    project: Project,
    user: User,
    said: Mapping[int, int | None],
    shown: Mapping[int, Shown],
) -> None:
    if not said:
        return
    entries = [
        {"cell_id": cell, "user_id": user.id, "stage_id": stage, **shown[cell]._asdict()}
        | {"action": "unsure" if stage is None else "label"}
        for cell, stage in said.items()
    ]
    logged = session.connection().execute(_LOG, entries).all()
    cast = dict(logged) | _undone_to(
        session, user, {c: said[c] for c in said if shown[c].reason == "undo"}
    )
    voter = {"project_id": project.id, "user_id": user.id}
    votes = [
        voter | {"cell_id": cell, "stage_id": said[cell], "label_id": id_}
        for cell, id_ in cast.items()
    ]
    session.connection().execute(_CAST, votes)
