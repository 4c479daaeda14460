"""What people said, and what they were asked."""

from sqlalchemy import ForeignKey, Index
from sqlalchemy.orm import Mapped, mapped_column

from celltally.db.tables.base import Base, Created, Id, ProjectId


class Label(Base):
    """The log of what people said. Rows are only ever added."""

    __tablename__ = "labels"
    id: Mapped[Id]
    cell_id: Mapped[int] = mapped_column(ForeignKey("cells.id"), index=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"))
    action: Mapped[str]  # label, unsure, clear or merge
    # The log outlives a stage that is removed, so these two have no foreign key.
    stage_id: Mapped[int | None]
    suggestion_id: Mapped[int | None]
    confidence: Mapped[float | None]
    reason: Mapped[str]  # why the cell was shown
    created_at: Mapped[Created]


class Vote(Base):
    """What one person now says of one cell; no stage means "can't tell"."""

    __tablename__ = "votes"
    cell_id: Mapped[int] = mapped_column(ForeignKey("cells.id"), primary_key=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"), primary_key=True)
    project_id: Mapped[ProjectId]
    stage_id: Mapped[int | None] = mapped_column(ForeignKey("stages.id"))
    label_id: Mapped[int] = mapped_column(ForeignKey("labels.id"))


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
    created_at: Mapped[Created]
