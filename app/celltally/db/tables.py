"""The records. Bulk data is in the data folder, under the `key` that a row holds.

Times are seconds since the epoch. Channels count from 0.
"""

import time
from typing import Annotated, Any, ClassVar

from sqlalchemy import JSON, BigInteger, Double, ForeignKey, Index, Integer, MetaData
from sqlalchemy import UniqueConstraint as Unique
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

_Long = BigInteger().with_variant(Integer, "sqlite")  # SQLite numbers only INTEGER keys itself
Id = Annotated[int, mapped_column(primary_key=True)]
Created = Annotated[float, mapped_column(default=time.time)]
ProjectId = Annotated[int, mapped_column(ForeignKey("projects.id"), index=True)]

# Files, open pages and scripts remember ids, so the id of a deleted row is never used again.
_FRESH_IDS = {"sqlite_autoincrement": True}


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "pk": "pk_%(table_name)s",
        }
    )
    type_annotation_map: ClassVar = {
        int: _Long,
        float: Double,
        dict[str, Any]: JSON,
        list[str]: JSON,
        list[int]: JSON,
    }


class User(Base):
    __tablename__ = "users"
    id: Mapped[Id]
    name: Mapped[str]
    folded_name: Mapped[str] = mapped_column(unique=True)
    password_hash: Mapped[str | None]
    is_admin: Mapped[bool] = mapped_column(default=False)
    created_at: Mapped[Created]


class Credential(Base):
    """A browser session, an API token or a one-time link. Only its hash is kept."""

    __tablename__ = "credentials"
    id: Mapped[Id]
    digest: Mapped[str] = mapped_column(unique=True)
    kind: Mapped[str]
    user_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))
    expires_at: Mapped[float | None]
    created_at: Mapped[Created]


class SignInAttempt(Base):
    __tablename__ = "sign_in_attempts"
    id: Mapped[Id]
    folded_name: Mapped[str]
    address: Mapped[str] = mapped_column(index=True)
    created_at: Mapped[Created]


class Project(Base):
    __tablename__ = "projects"
    id: Mapped[Id]
    name: Mapped[str] = mapped_column(unique=True)
    simulated: Mapped[bool] = mapped_column(default=False)
    channels: Mapped[list[str]] = mapped_column(default=list)
    segmentation: Mapped[dict[str, Any]] = mapped_column(default=dict)  # its `Choices`
    outline_version: Mapped[int] = mapped_column(default=0)  # goes up when those change
    count_border: Mapped[bool] = mapped_column(default=True)
    learner: Mapped[str] = mapped_column(default="default")
    accept: Mapped[float] = mapped_column(default=0.90)
    review: Mapped[float] = mapped_column(default=0.80)
    seed: Mapped[int] = mapped_column(default=0)
    # The published model: every count and export comes from this one version. It has no foreign
    # key because models point back at projects.
    model_id: Mapped[int | None]
    pinned_id: Mapped[int | None]
    audits_owed: Mapped[float] = mapped_column(default=0.0)  # by the queue's own share
    audits_asked: Mapped[int] = mapped_column(default=0)  # by a person, on top of that
    created_at: Mapped[Created]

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
    __table_args__ = _FRESH_IDS
    id: Mapped[Id]
    project_id: Mapped[ProjectId]
    name: Mapped[str]
    parent_id: Mapped[int | None] = mapped_column(ForeignKey("stages.id"))
    colour: Mapped[str]
    key: Mapped[str | None]
    position: Mapped[int]
    built_in: Mapped[bool] = mapped_column(default=False)  # `not a cell`


class Import(Base):
    __tablename__ = "imports"
    id: Mapped[Id]
    project_id: Mapped[ProjectId]
    user_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))
    options: Mapped[dict[str, Any]]
    created_at: Mapped[Created]


class Upload(Base):
    __tablename__ = "uploads"
    import_id: Mapped[int] = mapped_column(ForeignKey("imports.id"), primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    role: Mapped[str]
    key: Mapped[str]


class ImportNote(Base):
    """A line of an import's report."""

    __tablename__ = "import_notes"
    id: Mapped[Id]
    import_id: Mapped[int] = mapped_column(ForeignKey("imports.id"), index=True)
    kind: Mapped[str]
    name: Mapped[str]
    message: Mapped[str]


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
    """A line of the plate map, from which samples are filled in. See `formats.plate_sheets.Key`."""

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


class ImageSet(Base):
    """Images that belong together: outlined with one recipe and shown with one contrast."""

    __tablename__ = "image_sets"
    id: Mapped[Id]
    project_id: Mapped[ProjectId]
    channels: Mapped[list[str]]
    dtype: Mapped[str]
    colour: Mapped[bool]
    one_cell: Mapped[bool]
    profile: Mapped[dict[str, Any]]  # by which later images are recognised
    recipe: Mapped[dict[str, Any]] = mapped_column(default=dict)
    recipe_basis: Mapped[dict[str, Any]] = mapped_column(default=dict)  # the `Choices` behind it
    contrast: Mapped[list[list[float]]] = mapped_column(JSON, default=list)  # range per channel
    crop_side: Mapped[int | None]


class Block(Base):
    """The outlines and features of one or more images. Its files never change."""

    __tablename__ = "blocks"
    __table_args__ = _FRESH_IDS
    id: Mapped[Id]
    project_id: Mapped[ProjectId]
    key: Mapped[str]
    columns_key: Mapped[str]
    descriptions_key: Mapped[str | None]
    unused_since: Mapped[float | None]


class Image(Base):
    """A field. It is part of the project once it has a block; rows of a table have no pixels."""

    __tablename__ = "images"
    __table_args__ = (Unique("project_id", "name"), _FRESH_IDS)
    id: Mapped[Id]
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"))
    import_id: Mapped[int] = mapped_column(ForeignKey("imports.id"), index=True)
    name: Mapped[str]
    files: Mapped[list[str]]  # as they were named in the import, one per channel or one in all
    origin: Mapped[str]  # where the first of them was read from
    digest: Mapped[str]
    sample_id: Mapped[int | None] = mapped_column(ForeignKey("samples.id"))
    site: Mapped[int | None]
    time_point: Mapped[int] = mapped_column(default=0)
    width: Mapped[int]
    height: Mapped[int]
    channels: Mapped[list[str]]
    colour: Mapped[bool]
    dtype: Mapped[str]
    pixel_size_um: Mapped[float | None]
    pixels_key: Mapped[str | None]
    pixels_offset: Mapped[int]
    one_cell: Mapped[bool]
    survey: Mapped[dict[str, Any]]
    quality: Mapped[dict[str, Any]] = mapped_column(default=dict)  # see `imaging.quality`
    excluded: Mapped[str | None]  # the reason
    set_id: Mapped[int | None] = mapped_column(ForeignKey("image_sets.id"), index=True)
    outline_origin: Mapped[str] = mapped_column(default="found")  # or mask, or edited
    outline_version: Mapped[int] = mapped_column(default=0)
    block_id: Mapped[int | None] = mapped_column(ForeignKey("blocks.id"), index=True)
    first_row: Mapped[int] = mapped_column(default=0)
    cell_count: Mapped[int] = mapped_column(default=0)
    border_count: Mapped[int] = mapped_column(default=0)


class Cell(Base):
    """Its outline and features are row `image.first_row + position` of its image's block.

    A cell whose outline was replaced has no position. It is kept for the sake of its labels.
    """

    __tablename__ = "cells"
    __table_args__ = (Unique("image_id", "position"), _FRESH_IDS)
    id: Mapped[Id]
    image_id: Mapped[int] = mapped_column(ForeignKey("images.id"))
    position: Mapped[int | None]
    number: Mapped[int]
    x: Mapped[float]
    y: Mapped[float]
    on_border: Mapped[bool]


class FormerCell(Base):
    """The last outline of a cell that has no position any more."""

    __tablename__ = "former_cells"
    cell_id: Mapped[int] = mapped_column(ForeignKey("cells.id"), primary_key=True)
    image_id: Mapped[int] = mapped_column(ForeignKey("images.id"))
    cause: Mapped[str]
    box: Mapped[list[int]]
    bits: Mapped[bytes]
    settled: Mapped[bool] = mapped_column(default=False)  # a person has reviewed its label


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


class Model(Base):
    __tablename__ = "models"
    __table_args__ = (Unique("project_id", "version"), _FRESH_IDS)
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


class Snapshot(Base):
    """Results that stay put. Its job fills in the last four columns, all from one moment."""

    __tablename__ = "snapshots"
    __table_args__ = (Unique("project_id", "name"), _FRESH_IDS)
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
    __table_args__ = _FRESH_IDS
    id: Mapped[Id]
    project_id: Mapped[ProjectId]
    kind: Mapped[str]  # import, segment, train, score, describe or snapshot
    lane: Mapped[str]
    import_id: Mapped[int | None] = mapped_column(ForeignKey("imports.id"))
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
