"""Jobs, the models and snapshots that they make, and the data folder that holds those."""

from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy import UniqueConstraint as Unique
from sqlalchemy.orm import Mapped, mapped_column

from celltally.db.tables.base import FRESH_IDS, Base, Created, Id, ProjectId


class Identity(Base):
    """One row, whose key is also in the data folder."""

    __tablename__ = "identity"
    key: Mapped[str] = mapped_column(primary_key=True)


class Model(Base):
    __tablename__ = "models"
    __table_args__ = (Unique("project_id", "version"), FRESH_IDS)
    id: Mapped[Id]
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"))
    version: Mapped[int]
    learner: Mapped[str]
    labels: Mapped[int]
    stage_ids: Mapped[list[int]]
    key: Mapped[str | None]  # its training rows; dropped for old versions
    report: Mapped[dict[str, Any]]
    withdrawn: Mapped[bool] = mapped_column(default=False)  # its stages or labels are gone
    created_at: Mapped[Created]


class ScoreFile(Base):
    """A model's predictions for some images."""

    __tablename__ = "score_files"
    key: Mapped[str] = mapped_column(primary_key=True)
    model_id: Mapped[int] = mapped_column(ForeignKey("models.id"), index=True)
    unused_since: Mapped[float | None]


class SketchFile(Base):
    """The sketches of some images' cells, by which look-alikes are found; or their basis."""

    __tablename__ = "sketch_files"
    __table_args__ = FRESH_IDS
    id: Mapped[Id]
    project_id: Mapped[ProjectId]
    key: Mapped[str]
    is_basis: Mapped[bool]
    unused_since: Mapped[float | None]


class Snapshot(Base):
    """Results that stay put. Its job fills in the last four columns, all from one moment."""

    __tablename__ = "snapshots"
    __table_args__ = (Unique("project_id", "name"), FRESH_IDS)
    id: Mapped[Id]
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"))
    name: Mapped[str]
    job_id: Mapped[int]  # finished jobs are swept, so it has no foreign key
    key: Mapped[str | None]
    taken_at: Mapped[float | None]
    model_id: Mapped[int | None] = mapped_column(ForeignKey("models.id"))
    contents: Mapped[dict[str, Any]] = mapped_column(default=dict)


class SnapshotBlock(Base):
    """A snapshot shares the features of its cells with the project, as they are large."""

    __tablename__ = "snapshot_blocks"
    snapshot_id: Mapped[int] = mapped_column(ForeignKey("snapshots.id"), primary_key=True)
    block_id: Mapped[int] = mapped_column(ForeignKey("blocks.id"), primary_key=True, index=True)


class Job(Base):
    __tablename__ = "jobs"
    __table_args__ = FRESH_IDS
    id: Mapped[Id]
    project_id: Mapped[ProjectId]
    kind: Mapped[str]  # see `services.jobs.Kind`
    lane: Mapped[str]
    import_id: Mapped[int | None] = mapped_column(ForeignKey("imports.id"))
    request: Mapped[dict[str, Any] | None]  # of a download
    # waiting, running, done, failed or cancelled
    state: Mapped[str] = mapped_column(default="waiting", index=True)
    not_before: Mapped[float] = mapped_column(default=0.0)
    claim: Mapped[str | None]
    claimed_until: Mapped[float | None]
    failures: Mapped[int] = mapped_column(default=0)
    step: Mapped[str] = mapped_column(default="")
    done: Mapped[int] = mapped_column(default=0)
    total: Mapped[int] = mapped_column(default=0)
    error: Mapped[str | None]
    next_id: Mapped[int | None]  # the job that carries this one's work on
    created_at: Mapped[Created]
    finished_at: Mapped[float | None]
