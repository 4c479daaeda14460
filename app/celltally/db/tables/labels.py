"""What people said, and what they were asked."""

from typing import Any

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from celltally.db.tables.base import FRESH_IDS, Base, Created, Id, ProjectId


class Label(Base):
    """The log of what people said. Rows are only ever added."""

    __tablename__ = "labels"
    id: Mapped[Id]
    cell_id: Mapped[int] = mapped_column(ForeignKey("cells.id"), index=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    action: Mapped[str]  # label, unsure, clear, note, withdraw, restore, or one of `merging`
    # The log outlives a stage that is removed, so these two have no foreign key.
    stage_id: Mapped[int | None]
    suggestion_id: Mapped[int | None]
    confidence: Mapped[float | None]
    reason: Mapped[str]  # why the cell was shown
    note: Mapped[str | None]
    created_at: Mapped[Created]


class _Answer:
    cell_id: Mapped[int] = mapped_column(ForeignKey("cells.id"), primary_key=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"), primary_key=True)
    project_id: Mapped[ProjectId]
    stage_id: Mapped[int | None] = mapped_column(ForeignKey("stages.id"))
    label_id: Mapped[int] = mapped_column(ForeignKey("labels.id"), index=True)


class Vote(_Answer, Base):
    """What one person now says of one cell; no stage means "can't tell"."""

    __tablename__ = "votes"


class WithdrawnVote(_Answer, Base):
    """A vote that a manager has set aside."""

    __tablename__ = "withdrawn_votes"


class StageChange(Base):
    """A stage that was merged into another or removed with its labels, and how to undo that."""

    __tablename__ = "stage_changes"
    __table_args__ = FRESH_IDS
    id: Mapped[Id]
    project_id: Mapped[ProjectId]
    stage: Mapped[dict[str, Any]]  # its row
    into: Mapped[str | None]  # that stage's name at the time
    # The ids of its sub-stages, and of the audit cells that had it as answer and as prediction.
    ties: Mapped[dict[str, Any]]
    created_at: Mapped[Created]


class MovedVote(Base):
    """A vote that the stage of a change had, by the label that cast it."""

    __tablename__ = "moved_votes"
    change_id: Mapped[int] = mapped_column(ForeignKey("stage_changes.id"), primary_key=True)
    label_id: Mapped[int] = mapped_column(ForeignKey("labels.id"), primary_key=True)


class _Offer:
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"))
    cell_id: Mapped[int] = mapped_column(ForeignKey("cells.id"), primary_key=True)
    suggestion_id: Mapped[int | None]
    confidence: Mapped[float | None]
    chance: Mapped[float | None]  # of an audit cell, in one draw


class QueueEntry(_Offer, Base):
    """One of the next cells worth a person's time. Each retrain replaces them all."""

    __tablename__ = "queue"
    __table_args__ = (Index(None, "project_id", "rank"),)
    reason: Mapped[str] = mapped_column(primary_key=True)  # a doubtful cell may be drawn too
    rank: Mapped[int]


class Lease(_Offer, Base):
    """A cell that one person has been handed, with what they were shown."""

    __tablename__ = "leases"
    __table_args__ = (Index(None, "project_id", "user_id"),)
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    reason: Mapped[str]
    expires_at: Mapped[float]


class Audit(_Offer, Base):
    """An audit cell that was answered, with the prediction from before the answer."""

    __tablename__ = "audits"
    __table_args__ = (Index(None, "project_id"),)
    confidence: Mapped[float]
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    stage_id: Mapped[int | None]  # as it was given blind; None if it was skipped
    created_at: Mapped[Created]
