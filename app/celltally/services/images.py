"""A project's images, and where their pixels and cells are stored."""

from collections.abc import Sequence

import numpy as np
from sqlalchemy import BigInteger, ColumnElement, SelectBase, func, select
from sqlalchemy.orm import Session

from celltally.db.bulk import sent_rows
from celltally.db.plain import plain_rows
from celltally.db.tables import Block, Cell, Image, Project
from celltally.errors import NotFoundError
from celltally.formats.images.pictures import RGB
from celltally.imaging.patches import Patches
from celltally.services.names import folded
from celltally.storage.blocks import StoredBlock
from celltally.storage.catalogue import Catalogue, Ints
from celltally.storage.folder import DataFolder
from celltally.storage.links import Link
from celltally.storage.pixels import StoredPixels

NO_PIXELS = "These cells came from a table, so there are no pictures, outlines or masks of them."


def in_project(project: Project) -> ColumnElement[bool]:
    """Leaves out the images that an import has read but not measured yet."""
    return (Image.project_id == project.id) & Image.block_id.is_not(None)


def list_images(session: Session, project: Project, offset: int, limit: int) -> Sequence[Image]:
    query = select(Image).where(in_project(project)).order_by(Image.id)
    return session.scalars(query.offset(offset).limit(limit)).all()


def get_image(session: Session, project: Project, image_id: int) -> Image:
    image = session.scalar(select(Image).where(in_project(project), Image.id == image_id))
    if image is None:
        raise NotFoundError("There is no such image.")
    return image


def neighbours(session: Session, project: Project, image: Image) -> tuple[int | None, int | None]:
    """The ids of the images before and after this one."""
    ids = select(Image.id).where(in_project(project)).limit(1)
    before = ids.where(Image.id < image.id).order_by(Image.id.desc())
    after = ids.where(Image.id > image.id).order_by(Image.id)
    return session.scalar(before), session.scalar(after)


def get_cell(session: Session, project: Project, cell_id: int) -> tuple[Cell, Image]:
    query = select(Cell, Image).join(Image).where(in_project(project), Cell.id == cell_id)
    row = session.execute(query).first()
    if row is None:
        raise NotFoundError(f"There is no cell {cell_id} in this project.")
    return row[0], row[1]


def mask_numbers(session: Session, image: Image, cell_ids: Sequence[int]) -> list[int]:
    present = select(Cell.number).where(Cell.image_id == image.id, Cell.position.is_not(None))
    numbers = list(session.scalars(present.where(Cell.id.in_(cell_ids))))
    if len(numbers) < len(set(cell_ids)):
        raise NotFoundError("This image has no such cell. Its outlines may have just changed.")
    return numbers


def channels_fit(channels: Sequence[str], expected: Sequence[str]) -> bool:
    if all(len(names) == 1 or tuple(names) == RGB for names in (channels, expected)):
        return True  # a folder from several microscopes mixes grey and colour pictures
    return len(channels) == len(expected) and all(
        folded(one) == folded(other) or one.isdecimal() or other.isdecimal()
        for one, other in zip(channels, expected, strict=True)
    )


def need_pixels(project: Project) -> None:
    if project.from_tables:
        raise NotFoundError(NO_PIXELS)


def stored_pixels(image: Image) -> StoredPixels:
    if image.pixels_key is None:
        raise NotFoundError(NO_PIXELS)
    shape = (len(image.channels), image.height, image.width)
    link = Link.from_json(image.link) if image.link else None
    return StoredPixels(image.pixels_key, image.pixels_offset, shape, image.dtype, link)


def stored_block(block: Block) -> StoredBlock:
    return StoredBlock(block.key, block.columns_key, block.descriptions_key)


def patches(session: Session, folder: DataFolder, image: Image) -> Patches:
    stored = stored_block(session.get_one(Block, image.block_id))
    return stored.patches(folder, image.first_row, image.cell_count)


def catalogue(session: Session, project: Project) -> Catalogue:
    spans = select(Image.id, Image.block_id, Image.first_row, Image.cell_count, Image.pixel_size_um)
    rows = plain_rows(session, spans.where(in_project(project)).order_by(Image.id))
    table = np.array(rows, np.float64).reshape(-1, 5).T
    images, blocks, first_rows, counts = table[:4].astype(np.int64)
    files = select(Block.id, Block.key, Block.columns_key, Block.descriptions_key)
    files = files.filter_by(project_id=project.deleted_from_id or project.id)
    used = set(blocks.tolist())
    stored = {row[0]: StoredBlock(*row[1:]) for row in plain_rows(session, files) if row[0] in used}
    return Catalogue(images, blocks, first_rows, counts, stored, table[4])


def cell_ids(session: Session, catalogue: Catalogue, ordinals: Ints) -> list[int]:
    """In their order; 0 where the image has had new outlines since the catalogue was read."""
    entries, positions = catalogue.locate(ordinals)
    places = np.column_stack([catalogue.images[entries], catalogue.blocks[entries], positions])
    sent = sent_rows(**dict.fromkeys(("order", "image", "block", "position"), BigInteger))
    # A subquery, because a planner that is free to join may walk all the project's cells.
    cell = select(Cell.id).join(Image).where(Cell.image_id == sent.c.image)
    cell = cell.where(Cell.position == sent.c.position, Image.block_id == sent.c.block)
    query = select(func.coalesce(cell.scalar_subquery(), 0)).order_by(sent.c.order)
    rows = [(order, *place) for order, place in enumerate(places.tolist())]
    return list(session.scalars(query.select_from(sent), {"rows": rows}))


def ordinals(session: Session, catalogue: Catalogue, cell_ids: SelectBase) -> Ints:
    """Where these cells are in the catalogue. Those whose outlines were replaced are left out."""
    places = select(Cell.image_id, Cell.position).where(
        Cell.id.in_(cell_ids), Cell.position.is_not(None)
    )
    table = np.array(list(map(tuple, session.execute(places))), np.int64).reshape(-1, 2)
    return catalogue.ordinals(table[:, 0], table[:, 1])
