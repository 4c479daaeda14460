"""Projects, their members, stages and layout."""

from typing import Any

from sqlalchemy import ForeignKey, Index, text
from sqlalchemy import UniqueConstraint as Unique
from sqlalchemy.orm import Mapped, mapped_column

from celltally.db.tables.base import FRESH_IDS, Base, Created, Id, Json, ProjectId

_PRESENT = text("deleted_at IS NULL")


class Project(Base):
    """Deleted images wait in a deleted project of their own: see `services.deleted_images`."""

    __tablename__ = "projects"
    __table_args__ = (
        Index(None, "name", unique=True, sqlite_where=_PRESENT, postgresql_where=_PRESENT),
        FRESH_IDS,
    )
    id: Mapped[Id]
    name: Mapped[str]
    simulated: Mapped[bool] = mapped_column(default=False)
    from_tables: Mapped[bool] = mapped_column(default=False)  # so it has no pixels or outlines
    channels: Mapped[list[str]] = mapped_column(default=list)
    channel_looks: Mapped[list[dict[str, str]]] = mapped_column(Json, default=list)  # for display
    segmentation: Mapped[dict[str, Any]] = mapped_column(default=dict)  # its `Choices`
    outline_version: Mapped[int] = mapped_column(default=0)  # goes up when those change
    count_border: Mapped[bool] = mapped_column(default=True)
    learner: Mapped[str] = mapped_column(default="default")
    accept: Mapped[float] = mapped_column(default=0.90)
    review: Mapped[float] = mapped_column(default=0.80)
    positive_id: Mapped[int | None]  # a stage; with no foreign key, as stages point back
    working_point: Mapped[float] = mapped_column(default=0.5)  # the least score of a positive cell
    comparison: Mapped[dict[str, Any]] = mapped_column(default=dict)  # of the learners
    second_share: Mapped[float] = mapped_column(default=0.0)  # of the labels, to be given twice
    # The rows of a model file that it learns from too, and see `services.model_files.adopt`.
    inherited_key: Mapped[str | None]
    inherited: Mapped[dict[str, Any]] = mapped_column(default=dict)
    seed: Mapped[int] = mapped_column(default=0)
    # The published model: every count and export comes from this one version. It has no foreign
    # key because models point back at projects.
    model_id: Mapped[int | None]
    pinned_id: Mapped[int | None]
    audits_owed: Mapped[float] = mapped_column(default=0.0)  # by the queue's own share
    audits_asked: Mapped[int] = mapped_column(default=0)  # by a person, on top of that
    outlines_checked: Mapped[bool] = mapped_column(default=False)
    under_way: Mapped[bool] = mapped_column(default=False)  # so no page shows the next step
    created_at: Mapped[Created]
    deleted_at: Mapped[float | None]
    deleted_by: Mapped[str | None]
    deleted_from_id: Mapped[int | None] = mapped_column(ForeignKey("projects.id"))
    given_up_at: Mapped[float | None]  # deleted for good: the sweep frees its rows and files

    @property
    def nucleus_channel(self) -> int | None:
        return self.segmentation.get("nucleus_channel")


class Membership(Base):
    __tablename__ = "memberships"
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"), primary_key=True)
    user_id: Mapped[int] = mapped_column(ForeignKey("users.id"), primary_key=True)
    role: Mapped[str]


class Stage(Base):
    __tablename__ = "stages"
    __table_args__ = FRESH_IDS
    id: Mapped[Id]
    project_id: Mapped[ProjectId]
    name: Mapped[str]
    parent_id: Mapped[int | None] = mapped_column(ForeignKey("stages.id"))
    colour: Mapped[str]
    key: Mapped[str | None]
    position: Mapped[int]
    built_in: Mapped[bool] = mapped_column(default=False)  # `not a cell`


class Sample(Base):
    """A well, or a dish or slide that is on no plate, with what was done to it."""

    __tablename__ = "samples"
    __table_args__ = (Unique("project_id", "plate", "well"),)
    id: Mapped[Id]
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"))
    plate: Mapped[str] = mapped_column(default="")
    well: Mapped[str | None]
    treatment: Mapped[str | None]
    dose: Mapped[float | None]
    unit: Mapped[str | None]
    role: Mapped[str | None]
    replicate: Mapped[str | None]
    extra: Mapped[dict[str, Any]] = mapped_column(default=dict)  # the plate map's other columns
    excluded: Mapped[str | None]  # the reason


class LayoutEntry(Base):
    """A line of the plate map, from which samples are filled in. See `plate_sheets.Key`."""

    __tablename__ = "layout_entries"
    id: Mapped[Id]
    project_id: Mapped[ProjectId]
    plate: Mapped[str | None]
    well: Mapped[str | None]
    place: Mapped[str | None]
    treatment: Mapped[str | None]
    dose: Mapped[float | None]
    unit: Mapped[str | None]
    role: Mapped[str | None]
    replicate: Mapped[str | None]
    extra: Mapped[dict[str, Any]]
