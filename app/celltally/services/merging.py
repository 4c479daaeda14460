"""Make two stages one, or remove a stage with its labels; and undo either."""

import time
from collections.abc import Sequence

from sqlalchemy import (
    BigInteger,
    Select,
    cast,
    delete,
    exists,
    insert,
    literal,
    null,
    select,
    update,
)
from sqlalchemy.orm import Session

from celltally.db.batches import in_batches
from celltally.db.tables import (
    Audit,
    Cell,
    Image,
    Label,
    Lease,
    MovedVote,
    Project,
    Stage,
    StageChange,
    User,
    Vote,
    WithdrawnVote,
)
from celltally.errors import ConflictError, InputError
from celltally.services import contributions, jobs, models, stages
from celltally.services.lookup import owned
from celltally.services.names import folded

VOTES = (Vote, WithdrawnVote)
AUDITED = (Audit.stage_id, Audit.suggestion_id)
KEPT = ("id", "name", "parent_id", "colour", "key", "position")


def merge_stage(
    session: Session, project: Project, user: User, stage_id: int, into: int | None
) -> None:
    """Its labels and sub-stages pass to the other stage. With none, its cells lose their label."""
    old = stages.get_stage(session, project, stage_id)
    new = None if into is None else stages.get_stage(session, project, into)
    if old is new:
        raise InputError("A stage cannot be merged with itself.")
    change = _remember(session, project, old, new)
    _log(session, user, change, "merge" if new else "remove", into)
    for table in VOTES:
        moved = update(table).values(stage_id=into) if new else delete(table)
        session.execute(moved.where(table.stage_id == old.id))
    if new:
        _hand_over_sub_stages(session, project, old, new)
        for column in (*AUDITED, Lease.suggestion_id):
            session.execute(update(column.class_).where(column == old.id).values({column: new.id}))
    stages.remove_stage(session, project, old.id)
    jobs.enqueue(session, project, "train")


def list_changes(session: Session, project: Project) -> Sequence[StageChange]:
    """The newest first, which is the one that can be undone."""
    query = select(StageChange).filter_by(project_id=project.id)
    return session.scalars(query.order_by(StageChange.id.desc())).all()


def undo(session: Session, project: Project, user: User, change_id: int) -> None:
    """Labels that people have changed since then stay as they are now."""
    change = owned(session, project, StageChange, change_id)
    if change is not list_changes(session, project)[0]:
        raise ConflictError("Undo the later changes to the stages first.")
    stage = _bring_back(session, project, change)
    if change.into is None:
        _vote_again(session, project, change)
    for table in VOTES:
        session.execute(
            update(table).where(table.label_id.in_(_moved(change))).values(stage_id=stage.id)
        )
    for column in AUDITED:
        for cells in in_batches(change.ties[column.key]):
            session.execute(
                update(Audit).where(Audit.cell_id.in_(cells)).values({column: stage.id})
            )
    _log(session, user, change, "bring back", stage.id)
    session.execute(delete(MovedVote).filter_by(change_id=change.id))
    session.delete(change)
    jobs.enqueue(session, project, "train")


def _remember(session: Session, project: Project, old: Stage, new: Stage | None) -> StageChange:
    ties = {c.key: session.scalars(select(Audit.cell_id).where(c == old.id)).all() for c in AUDITED}
    under = session.scalars(select(Stage.id).filter_by(parent_id=old.id)).all()
    change = StageChange(
        project_id=project.id,
        stage={name: getattr(old, name) for name in KEPT},
        into=new.name if new else None,
        ties={
            **ties,
            "under": under,
            "into": new and new.id,
            "positive": project.positive_id == old.id,
        },
    )
    session.add(change)
    session.flush()
    for table in VOTES:
        votes = select(literal(change.id), table.label_id).where(table.stage_id == old.id)
        session.execute(insert(MovedVote).from_select(["change_id", "label_id"], votes))
    return change


def _moved(change: StageChange) -> Select[int]:
    return select(MovedVote.label_id).filter_by(change_id=change.id)


def _log(session: Session, user: User, change: StageChange, action: str, stage: int | None) -> None:
    facts = (literal(user.id), literal(action), literal(action), literal(time.time()))
    cells = select(Vote.cell_id, *facts, cast(literal(stage), BigInteger))
    columns = ["cell_id", "user_id", "action", "reason", "created_at", "stage_id"]
    session.execute(
        insert(Label).from_select(
            columns, cells.where(Vote.label_id.in_(_moved(change))).distinct()
        )
    )


def _hand_over_sub_stages(session: Session, project: Project, old: Stage, new: Stage) -> None:
    """Unless the other is one of them, or is no cell: then they move up a level."""
    if not new.built_in and old.id not in models.stage_tree(session, project).line(new.id):
        under = [s for s in stages.list_stages(session, project) if s.parent_id == old.id]
        stages.add_stages(session, project, [stages.StageSpec(s.name, new.name) for s in under])


def _bring_back(session: Session, project: Project, change: StageChange) -> Stage:
    known, stage = stages.by_name(session, project), Stage(project_id=project.id, **change.stage)
    if folded(stage.name) in known:
        raise ConflictError(f"There is another stage named “{stage.name}” now. Rename it first.")
    if stage.key in {other.key for other in known.values()}:
        stage.key = None
    if stage.parent_id not in {other.id for other in known.values()}:
        stage.parent_id = None
    session.add(stage)
    session.flush()
    under = [other for other in known.values() if other.id in change.ties["under"]]
    stages.add_stages(session, project, [stages.StageSpec(s.name, stage.name) for s in under])
    if change.ties["positive"] and not project.positive_id:
        stages.set_positive(session, project, stage.id, project.working_point)
    return stage


def _vote_again(session: Session, project: Project, change: StageChange) -> None:
    """Those that a withdrawal covers come back as withdrawn."""
    theirs = contributions.is_withdrawn(session, project)
    for table, whose in ((WithdrawnVote, theirs), (Vote, ~theirs)):
        taken = exists().where(table.cell_id == Label.cell_id, table.user_id == Label.user_id)
        # The image's project, and not this one: the image may have been deleted.
        votes = select(Label.cell_id, Label.user_id, Image.project_id, null(), Label.id)
        votes = votes.join_from(Label, Cell).join(Image)
        votes = votes.where(Label.id.in_(_moved(change)), whose, ~taken)
        session.execute(insert(table).from_select(contributions.ANSWER, votes))
