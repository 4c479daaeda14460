"""Cells that a second person labels blind, to measure how well people agree."""

from sqlalchemy import Select, exists, select
from sqlalchemy.orm import aliased

from celltally.db.tables import Label, Project, User, Vote

# Multiplied by this, ids in a row scatter evenly over the thousand lots.
LOTS, SCATTER = 1_000, 617


def wanted(project: Project, user: User) -> Select[int]:
    """The ids of the chosen cells that just one other person has labelled, in the browser."""
    other = aliased(Vote)
    answered_again = (other.cell_id == Vote.cell_id) & (other.user_id != Vote.user_id)
    return (
        select(Vote.cell_id)
        .join(Label, Label.id == Vote.label_id)
        .where(Vote.project_id == project.id, Vote.user_id != user.id, Vote.stage_id.is_not(None))
        .where(Vote.cell_id % LOTS * SCATTER % LOTS < round(project.second_share * LOTS))
        .where(Label.reason != "import")
        .where(
            ~exists().where(
                answered_again, other.stage_id.is_not(None) | (other.user_id == user.id)
            )
        )
    )
