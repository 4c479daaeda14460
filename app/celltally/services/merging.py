"""Make two stages one."""

import time

from sqlalchemy import insert, literal, select, update
from sqlalchemy.orm import Session

from celltally.db.tables import Audit, Label, Lease, Project, Stage, User, Vote
from celltally.errors import InputError
from celltally.services import jobs, models, stages


def merge_stage(session: Session, project: Project, user: User, stage_id: int, into: int) -> None:
    """Its labels and sub-stages pass to the other stage. The log keeps what each one was."""
    old, new = (stages.get_stage(session, project, id_) for id_ in (stage_id, into))
    if old is new:
        raise InputError("A stage cannot be merged with itself.")
    _hand_over_sub_stages(session, project, old, new)
    facts = (
        literal(user.id),
        literal("merge"),
        literal(new.id),
        literal("merge"),
        literal(time.time()),
    )
    columns = ["cell_id", "user_id", "action", "stage_id", "reason", "created_at"]
    moved = select(Vote.cell_id, *facts).where(Vote.stage_id == old.id).distinct()
    session.execute(insert(Label).from_select(columns, moved))
    session.execute(update(Vote).filter_by(stage_id=old.id).values(stage_id=new.id))
    for table in (Audit, Lease):
        session.execute(update(table).filter_by(suggestion_id=old.id).values(suggestion_id=new.id))
    stages.remove_stage(session, project, old.id)
    jobs.enqueue(session, project, "train")


def _hand_over_sub_stages(session: Session, project: Project, old: Stage, new: Stage) -> None:
    """Unless the other is one of them, or is no cell: then they move up a level."""
    if not new.built_in and old.id not in models.stage_tree(session, project).line(new.id):
        under = [s for s in stages.list_stages(session, project) if s.parent_id == old.id]
        stages.add_stages(session, project, [stages.StageSpec(s.name, new.name) for s in under])
