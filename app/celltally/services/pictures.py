"""The pictures that pages show. They are always encoded here, never passed on from an upload."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Select, and_, bindparam, select
from sqlalchemy.orm import Session, aliased

from celltally.db.tables import Block, Cell, FormerCell, Image, ImageSet, Project, Sample
from celltally.errors import InputError
from celltally.imaging import cards, display
from celltally.imaging.scale_bar import draw_scale_bar
from celltally.services import channels, images
from celltally.storage.blocks import heading_of
from celltally.storage.folder import DataFolder
from celltally.storage.outlined import Shape

CROP_SIZE = 192
IN_FIELD_SIZE = 640
COMPARED = 200  # rows of a table that show what is usual in it


@dataclass(frozen=True)
class Framing:
    size: int = CROP_SIZE
    span: float = 1  # times the set's usual crop
    outline: bool = True
    bar: bool = False


@dataclass(frozen=True)
class Picture:
    basis: tuple[Any, ...]  # all that it is drawn from, so that an unchanged one is not drawn again
    png: Callable[[], bytes]


AS_IT_IS, USUAL_FRAMING = display.Adjustment(), Framing()


def crop_png(session: Session, folder: DataFolder, project: Project, cell_id: int) -> bytes:
    return crop(session, folder, project, cell_id).png()


def crop(
    session: Session,
    folder: DataFolder,
    project: Project,
    cell_id: int,
    adjustment: display.Adjustment = AS_IT_IS,
    framing: Framing = USUAL_FRAMING,
) -> Picture:
    cell, image = images.get_cell(session, project, cell_id)
    if image.pixels_key is None:
        basis = (project.created_at, image.block_id, image.name, cell.id)
        return Picture(basis, lambda: _card_png(session, folder, cell, image))
    stored, image_set = images.stored_pixels(image), session.get_one(ImageSet, image.set_id)
    seen = _look_of(session, project, image, image_set, adjustment)
    box, patch = _outline_of(session, folder, cell, image)
    side = display.crop_side(stored.shape[1:], box, image_set.crop_side or 0, framing.span)

    def png() -> bytes:
        outline = patch if framing.outline else None
        picture = display.draw_crop(stored.load(folder), seen, box, outline, side, framing.size)
        if framing.bar:
            draw_scale_bar(picture, side, image.pixel_size_um)
        return display.as_png(picture)

    return Picture((stored, seen, image.block_id, box, side, framing, image.pixel_size_um), png)


def cell_in_field(
    session: Session,
    folder: DataFolder,
    project: Project,
    cell_id: int,
    adjustment: display.Adjustment,
) -> Picture:
    cell, image = images.get_cell(session, project, cell_id)
    stored, image_set = images.stored_pixels(image), session.get_one(ImageSet, image.set_id)
    seen = _look_of(session, project, image, image_set, adjustment)
    box, _ = _outline_of(session, folder, cell, image)

    def png() -> bytes:
        picture = display.draw_field(stored.load(folder), seen, IN_FIELD_SIZE)
        display.draw_frame(picture, box, IN_FIELD_SIZE / max(image.width, image.height))
        draw_scale_bar(picture, image.width, image.pixel_size_um)
        return display.as_png(picture)

    return Picture((stored, seen, box, image.pixel_size_um), png)


def _outline_of(
    session: Session, folder: DataFolder, cell: Cell, image: Image
) -> tuple[list[int], NDArray[np.uint8]]:
    if cell.position is None:
        former = session.get_one(FormerCell, cell.id)
        return former.box, Shape(former.box, former.bits).patch()
    patches = images.patches(session, folder, image)
    return patches.boxes[cell.position].tolist(), patches.patch(cell.position)


def _card_png(session: Session, folder: DataFolder, cell: Cell, image: Image) -> bytes:
    block = images.stored_block(session.get_one(Block, image.block_id))
    row, features = image.first_row + (cell.position or 0), block.features(folder)
    number, id_ = block.table_row(folder, row)
    place = "" if (cell.x, cell.y) == (number, 0) else f"at {cell.x:.0f}, {cell.y:.0f}"
    titles = (f"Row {number:,}", image.name, " ".join(filter(None, (id_ and f"ID {id_}", place))))
    names = list(map(heading_of, block.columns(folder)))
    others = features[:: 1 + len(features) // COMPARED]
    return display.as_png(cards.draw_card(titles, names, features[row], others, CROP_SIZE))


def field(
    session: Session,
    folder: DataFolder,
    project: Project,
    image_id: int,
    adjustment: display.Adjustment,
    size: int,
    outlines: bool,
    part: tuple[slice, slice],
) -> Picture:
    """`part` gives the rows and the columns to draw."""
    image = images.get_image(session, project, image_id)
    stored, image_set = images.stored_pixels(image), session.get_one(ImageSet, image.set_id)
    seen = _look_of(session, project, image, image_set, adjustment)
    if not (range(image.height)[part[0]] and range(image.width)[part[1]]):
        raise InputError(f"That part holds none of the {image.width} × {image.height} pixels.")

    def png() -> bytes:
        pixels = stored.load(folder)[:, part[0], part[1]]
        picture = display.draw_field(pixels, seen, size)
        if outlines:
            rows, columns = display.shown_places(picture, pixels.shape[1:])
            places = rows + (part[0].start or 0), columns + (part[1].start or 0)
            painted = images.patches(session, folder, image).paint_at(*places)
            display.draw_outlines(picture, painted.cells, painted.nuclei)
        return display.as_png(picture)

    return Picture((stored, seen, size, part, outlines and image.block_id), png)


def look(project: Project, image_set: ImageSet) -> display.Look:
    return display.Look(image_set.contrast, channels.colours(project, image_set))


def _look_of(
    session: Session,
    project: Project,
    image: Image,
    image_set: ImageSet,
    adjustment: display.Adjustment,
) -> display.Look:
    count = len(project.channels)
    if {len(adjustment.gains), len(adjustment.blacks)} - {0, count}:
        raise InputError(f"Give `gain` and `black` once for each channel. There are {count}.")
    if (adjustment.alone or 0) >= count:
        raise InputError(f"There is no such channel. There are {count}.")
    usual = look(project, _first_set_of_plate(session, image) or image_set)
    # Grey and colour pictures may share a project, whose channels are those of one kind.
    return adjustment.applied_to(usual) if len(image.channels) == count else usual


def _first_set_of_plate(session: Session, image: Image) -> ImageSet | None:
    """A plate that was imported in parts may lie in several sets, but it has one contrast."""
    if image.sample_id is None:
        return None
    return session.scalar(_FIRST_SET, {"set": image.set_id, "sample": image.sample_id})


def _first_set_query() -> Select[ImageSet]:
    own_set, own_well = aliased(ImageSet), aliased(Sample)
    plate = select(Sample.id).where(
        Sample.project_id == own_well.project_id,
        Sample.plate == own_well.plate,
        Sample.well.is_not(None),
    )
    # The sum makes the database go by the plate's few wells, not by the set's many images.
    on_plate = select(Image.id).where(
        Image.sample_id.in_(plate.correlate(own_well)),
        Image.set_id + 0 == ImageSet.id,
        Image.block_id.is_not(None),
    )
    alike = (getattr(ImageSet, n) == getattr(own_set, n) for n in ("project_id", "dtype", "colour"))
    return (
        select(ImageSet)
        .join(own_set, and_(own_set.id == bindparam("set"), ImageSet.id < own_set.id, *alike))
        .join(own_well, (own_well.id == bindparam("sample")) & own_well.well.is_not(None))
        .where(on_plate.exists())
        .order_by(ImageSet.id)
        .limit(1)
    )


_FIRST_SET = _first_set_query()  # built once, as every crop asks
