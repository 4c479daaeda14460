"""Imports, images and their cells."""

from typing import Any

from sqlalchemy import BigInteger, ForeignKey
from sqlalchemy import UniqueConstraint as Unique
from sqlalchemy.orm import Mapped, mapped_column

from celltally.db.tables.base import FRESH_IDS, Base, Created, Id, Json, ProjectId


class Import(Base):
    __tablename__ = "imports"
    id: Mapped[Id]
    project_id: Mapped[ProjectId]
    user_id: Mapped[int | None] = mapped_column(ForeignKey("users.id"))
    options: Mapped[dict[str, Any]]
    deleted: Mapped[bool] = mapped_column(default=False)  # as a whole
    created_at: Mapped[Created]


class Upload(Base):
    __tablename__ = "uploads"
    import_id: Mapped[int] = mapped_column(ForeignKey("imports.id"), primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    role: Mapped[str]
    key: Mapped[str]
    size: Mapped[int] = mapped_column(BigInteger, default=0)
    received: Mapped[int] = mapped_column(BigInteger, default=0)  # less, if it comes in pieces
    modified: Mapped[str | None]  # as its sender says, to know the file again


class ImportNote(Base):
    """A line of an import's report."""

    __tablename__ = "import_notes"
    id: Mapped[Id]
    import_id: Mapped[int] = mapped_column(ForeignKey("imports.id"), index=True)
    kind: Mapped[str]
    name: Mapped[str]
    message: Mapped[str]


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
    contrast: Mapped[list[list[float]]] = mapped_column(Json, default=list)  # range per channel
    crop_side: Mapped[int | None]


class Block(Base):
    """The outlines and features of one or more images. Its files never change."""

    __tablename__ = "blocks"
    __table_args__ = FRESH_IDS
    id: Mapped[Id]
    project_id: Mapped[ProjectId]
    key: Mapped[str]
    columns_key: Mapped[str]
    descriptions_key: Mapped[str | None]
    unused_since: Mapped[float | None]


class Image(Base):
    """A field. It is part of the project once it has a block; rows of a table have no pixels."""

    __tablename__ = "images"
    __table_args__ = (Unique("project_id", "name"), FRESH_IDS)
    id: Mapped[Id]
    project_id: Mapped[int] = mapped_column(ForeignKey("projects.id"))
    import_id: Mapped[int] = mapped_column(ForeignKey("imports.id"), index=True)
    name: Mapped[str]
    files: Mapped[list[str]]  # as they were named in the import, one per channel or one in all
    origin: Mapped[str]  # where the first of them was read from
    digest: Mapped[str]
    sample_id: Mapped[int | None] = mapped_column(ForeignKey("samples.id"), index=True)
    site: Mapped[int | None]
    time_point: Mapped[int] = mapped_column(default=0)  # from 0, within its series
    seconds: Mapped[float | None]  # since the start, where the file or its name says it
    moment: Mapped[float | None]  # from its name, where that gives only the order of time points
    width: Mapped[int]
    height: Mapped[int]
    channels: Mapped[list[str]]
    colour: Mapped[bool]
    dtype: Mapped[str]
    pixel_size_um: Mapped[float | None]
    pixels_key: Mapped[str | None]
    pixels_offset: Mapped[int]
    # If it is read in place: see `storage.links`. `pixels_key` is then a digest of its pixels.
    link: Mapped[dict[str, Any] | None] = mapped_column(Json)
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
    __table_args__ = (Unique("image_id", "position"), FRESH_IDS)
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
    image_id: Mapped[int] = mapped_column(ForeignKey("images.id"), index=True)
    cause: Mapped[str]
    box: Mapped[list[int]]
    bits: Mapped[bytes]
    settled: Mapped[bool] = mapped_column(default=False)  # a person has reviewed its label
