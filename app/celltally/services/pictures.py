"""The pictures that pages show. They are always encoded here, never passed on from an upload."""

from sqlalchemy.orm import Session

from celltally.db.tables import Block, Cell, FormerCell, Image, ImageSet, Project
from celltally.imaging import cards, display
from celltally.services import images
from celltally.storage.blocks import heading_of
from celltally.storage.folder import DataFolder
from celltally.storage.outlined import Shape

CROP_SIZE = 192
COMPARED = 200  # rows of a table that show what is usual in it


def crop_png(
    session: Session, folder: DataFolder, project: Project, cell_id: int, outline: bool = True
) -> bytes:
    cell, image = images.get_cell(session, project, cell_id)
    if image.pixels_key is None:
        return _card_png(session, folder, cell, image)
    pixels = images.stored_pixels(image).load(folder)
    if cell.position is None:
        former = session.get_one(FormerCell, cell.id)
        box, patch = former.box, Shape(former.box, former.bits).patch()
    else:
        patches = images.patches(session, folder, image)
        box, patch = patches.boxes[cell.position].tolist(), patches.patch(cell.position)
    image_set = _set_of(session, image)
    side = image_set.crop_side or 0
    picture = display.draw_crop(
        pixels, look(image_set), box, patch if outline else None, side, CROP_SIZE
    )
    return display.as_png(picture)


def _card_png(session: Session, folder: DataFolder, cell: Cell, image: Image) -> bytes:
    block = images.stored_block(session.get_one(Block, image.block_id))
    row, features = image.first_row + (cell.position or 0), block.features(folder)
    number, id_ = block.table_row(folder, row)
    place = "" if (cell.x, cell.y) == (number, 0) else f"at {cell.x:.0f}, {cell.y:.0f}"
    titles = (f"Row {number:,}", image.name, " ".join(filter(None, (id_ and f"ID {id_}", place))))
    names = list(map(heading_of, block.columns(folder)))
    others = features[:: 1 + len(features) // COMPARED]
    return display.as_png(cards.draw_card(titles, names, features[row], others, CROP_SIZE))


def field_png(
    session: Session, folder: DataFolder, project: Project, image_id: int, size: int, outlines: bool
) -> bytes:
    image = images.get_image(session, project, image_id)
    pixels = images.stored_pixels(image).load(folder)
    picture = display.draw_field(pixels, look(_set_of(session, image)), size)
    if outlines:
        painted = images.patches(session, folder, image).paint(image.height, image.width)
        display.draw_outlines(picture, painted.cells, painted.nuclei)
    return display.as_png(picture)


def _set_of(session: Session, image: Image) -> ImageSet:
    return session.get_one(ImageSet, image.set_id)


def look(image_set: ImageSet) -> display.Look:
    channels, nuclei = len(image_set.channels), image_set.recipe["nucleus_channel"]
    return display.Look(
        image_set.contrast, display.channel_colours(channels, image_set.colour, nuclei)
    )
