"""What each person has labelled, and setting all of that aside."""

import time
from dataclasses import dataclass

from sqlalchemy import (
    ColumnElement,
    Select,
    delete,
    exists,
    false,
    func,
    insert,
    literal,
    or_,
    select,
)
from sqlalchemy.orm import Session

from celltally.db.tables import Cell, Image, Label, Project, User, Vote, WithdrawnVote
from celltally.errors import ConflictError
from celltally.services import jobs, labels, models

WEEK = 7 * 24 * 3600
ANSWER = ("cell_id", "user_id", "project_id", "stage_id", "label_id")


@dataclass(frozen=True)
class Contribution:
    id: int
    name: str
    labels: int = 0
    this_week: int = 0
    cannot_tell: int = 0
    suggested: int = 0  # labels from the queue that had a suggestion
    confirmed: int = 0  # and those of them that followed it
    last_at: float | None = None
    withdrawn: int = 0


def list_contributions(session: Session, project: Project) -> list[Contribution]:
    given, count = Vote.stage_id.is_not(None), func.count
    suggested = given & Label.reason.in_((*labels.PICKED, "check"))
    sums = (
        count().filter(given),
        count().filter(given, Label.created_at > time.time() - WEEK),
        count().filter(~given),
        count().filter(suggested),
        count().filter(suggested, Label.stage_id == Label.suggestion_id),
        func.max(Label.created_at),
    )
    query = select(Vote.user_id, *sums).join(Label, Label.id == Vote.label_id)
    standing = session.execute(query.where(Vote.project_id == project.id).group_by(Vote.user_id))
    facts = {row[0]: row[1:] for row in standing}
    aside = select(WithdrawnVote.user_id, count(WithdrawnVote.stage_id)).filter_by(
        project_id=project.id
    )
    withdrawn = dict(session.execute(aside.group_by(WithdrawnVote.user_id)).all())
    people = select(User).where(User.id.in_([*facts, *withdrawn])).order_by(User.folded_name)
    return [
        Contribution(
            user.id, user.name, *facts.get(user.id, ()), withdrawn=withdrawn.get(user.id, 0)
        )  # type: ignore[misc]
        for user in session.scalars(people)
    ]


def withdraw(session: Session, project: Project, manager: User, user_id: int) -> int:
    """Their labels leave the counts at once, and so does every model that learned from them."""
    moved = _move(session, project, manager, user_id, Vote, WithdrawnVote)
    if not moved:
        raise ConflictError("This person has no labels to withdraw.")
    session.get_one(Project, project.id).pinned_id = None
    models.withdraw(session, project)
    return moved


def restore(session: Session, project: Project, manager: User, user_id: int) -> int:
    """Where they have labelled a cell again since, the newer label stays."""
    again = exists().where(Vote.cell_id == WithdrawnVote.cell_id, Vote.user_id == user_id)
    if not session.scalar(select(exists().where(*_of(WithdrawnVote, project, user_id)))):
        raise ConflictError("This person has no withdrawn labels.")
    session.execute(delete(WithdrawnVote).where(*_of(WithdrawnVote, project, user_id), again))
    return _move(session, project, manager, user_id, WithdrawnVote, Vote)


def is_withdrawn(session: Session, project: Project) -> ColumnElement[bool]:
    """Whether a label is older than a withdrawal of its person's that still holds."""
    withdrawn, restored = (
        func.coalesce(func.max(Label.id).filter(Label.action == action), 0)
        for action in ("withdraw", "restore")
    )
    log = select(Label.user_id, withdrawn).join_from(Label, Cell).join(Image)
    holding = log.where(Image.project_id.in_(_with_bins(project))).group_by(Label.user_id)
    people = session.execute(holding.having(withdrawn > restored))
    return or_(false(), *((Label.user_id == user) & (Label.id < at) for user, at in people))


def _move(
    session: Session,
    project: Project,
    manager: User,
    user_id: int,
    source: type[Vote | WithdrawnVote],
    target: type[Vote | WithdrawnVote],
) -> int:
    theirs, action = _of(source, project, user_id), "withdraw" if source is Vote else "restore"
    by = f"by {manager.name}"
    said = (literal(action), literal(action), literal(by), literal(time.time()))
    columns = ("cell_id", "user_id", "stage_id", "action", "reason", "note", "created_at")
    logged = select(source.cell_id, source.user_id, source.stage_id, *said).where(*theirs)
    session.execute(insert(Label).from_select(columns, logged))
    replaced = select(source.cell_id).where(*theirs)
    session.execute(delete(target).where(target.user_id == user_id, target.cell_id.in_(replaced)))
    rows = select(*(getattr(source, name) for name in ANSWER)).where(*theirs)
    session.execute(insert(target).from_select(ANSWER, rows))
    jobs.enqueue(session, project, "train")
    return len(session.scalars(delete(source).where(*theirs).returning(source.cell_id)).all())


def _of(
    table: type[Vote | WithdrawnVote], project: Project, user_id: int
) -> tuple[ColumnElement[bool], ...]:
    return table.project_id.in_(_with_bins(project)), table.user_id == user_id


def _with_bins(project: Project) -> Select[int]:
    """Deleted images may be restored."""
    return select(Project.id).where(
        (Project.id == project.id) | (Project.deleted_from_id == project.id)
    )
