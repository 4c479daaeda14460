"""Audits: cells drawn at random and shown with no suggestion, to check the model's word."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import bindparam, func, select, update
from sqlalchemy.orm import Session

from celltally.db.tables import Audit, Lease, Project, Vote
from celltally.learning.stage_tree import StageTree
from celltally.services import jobs

SHARE = 0.1  # of the cells that the queue hands out
RECENT = 100  # audits, by which the present confidence is judged

_THE_PROJECT = Project.id == bindparam("project")
_STATE = select(Project.audits_owed, Project.audits_asked).where(_THE_PROJECT)
_OWE = update(Project).where(_THE_PROJECT).values(audits_owed=Project.audits_owed + bindparam("by"))


class Held(NamedTuple):
    """What a lease says."""

    project_id: int
    user_id: int
    cell_id: int
    reason: str
    suggestion_id: int | None
    confidence: float | None
    chance: float | None


class Outcome(NamedTuple):
    cell: int
    predicted: int | None  # these two were recorded before the label came
    confidence: float
    stage: int | None  # None if it was skipped

    def is_right(self, tree: StageTree) -> bool:
        """As far as both the prediction and the label go."""
        return tree.agree(self.predicted or 0, self.stage or 0)


def ask(session: Session, project: Project, count: int) -> None:
    """The queue hands out so many audits before other cells, also when none is doubtful."""
    session.get_one(Project, project.id).audits_asked = count
    jobs.enqueue(session, project, "train")  # for a fresh draw


def due(session: Session, project: Project, size: int, offered: int) -> int:
    """How many of a batch of `size` should be audits, when `offered` other cells are at hand.

    Beyond those that were asked for, at most half, while skipped ones are made up for.
    """
    owed, asked = session.connection().execute(_STATE, {"project": project.id}).one()
    if asked:
        held = select(func.count()).where(Lease.project_id == project.id, Lease.reason == "audit")
        asked -= session.scalar(held) or 0
    return min(max(min(int(owed + SHARE * offered + 1e-9), -(-offered // 2)), asked, 0), size)


def note_offered(session: Session, project: Project, leases: Sequence[Held]) -> None:
    _owe(session, project, _balance(leases))


def note_unlabelled(session: Session, project: Project, leases: Iterable[Held]) -> None:
    """Leases that ended with no label. An audit cell among them is replaced by another draw."""
    _owe(session, project, -_balance(leases))


def note_answered(
    session: Session, project: Project, leases: Sequence[Held], said: Mapping[int, int | None]
) -> None:
    note_unlabelled(session, project, (lease for lease in leases if said[lease.cell_id] is None))
    if done := sum(lease.reason == "audit" and said[lease.cell_id] is not None for lease in leases):
        state = session.get_one(Project, project.id, populate_existing=True)
        if met := min(done, state.audits_asked):  # these were on top of the queue's own share
            state.audits_asked -= met
            state.audits_owed += met * (1 - SHARE)
    for lease in leases:
        earlier = session.get(Audit, lease.cell_id) if lease.reason == "audit" else None
        if lease.reason == "audit" and (earlier is None or not _stands(session, earlier)):
            recorded = ("cell_id", "project_id", "user_id", "suggestion_id", "confidence", "chance")
            facts = {name: getattr(lease, name) for name in recorded}
            session.merge(Audit(**facts, stage_id=said[lease.cell_id]))


def note_corrected(session: Session, user_id: int, said: Mapping[int, int | None]) -> None:
    """Only for answers that were given without the model's opinion in view."""
    for audit in session.scalars(
        select(Audit).where(Audit.cell_id.in_(said), Audit.user_id == user_id)
    ):
        audit.stage_id = said[audit.cell_id]


def outcomes(session: Session, project: Project) -> list[Outcome]:
    """Oldest first, without those that were taken back or withdrawn."""
    query = (
        select(Audit.cell_id, Audit.suggestion_id, Audit.confidence, Audit.stage_id)
        .join(Vote, (Vote.cell_id == Audit.cell_id) & (Vote.user_id == Audit.user_id))
        .where(Audit.project_id == project.id)
    )
    return [
        Outcome(*row) for row in session.execute(query.order_by(Audit.created_at, Audit.cell_id))
    ]


def recent_promises(
    audits: Sequence[Outcome], tree: StageTree
) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """The confidence that each had, and whether its prediction was right."""
    recent = [audit for audit in audits if audit.stage][-RECENT:]
    right = np.array([audit.is_right(tree) for audit in recent], bool)
    return np.array([audit.confidence for audit in recent]), right


def _stands(session: Session, audit: Audit) -> bool:
    return bool(audit.stage_id and session.get(Vote, (audit.cell_id, audit.user_id)))


def _balance(leases: Iterable[Held]) -> float:
    return sum(SHARE - (lease.reason == "audit") for lease in leases if lease.suggestion_id)


def _owe(session: Session, project: Project, change: float) -> None:
    if change:
        session.flush()
        session.connection().execute(_OWE, {"project": project.id, "by": change})
