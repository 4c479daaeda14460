"""The pictures that pages show. They are always encoded here, never passed on from an upload."""

from sqlalchemy.orm import Session

from celltally.db.tables import Image, ImageSet, Project
from celltally.errors import NotFoundError
from celltally.imaging import display
from celltally.services import images
from celltally.storage.folder import DataFolder

CROP_SIZE = 192


def crop_png(
    session: Session, folder: DataFolder, project: Project, cell_id: int, outline: bool = True
) -> bytes:
    cell, image = images.get_cell(session, project, cell_id)
    if cell.position is None:
        raise NotFoundError("This cell's outline has been replaced.")
    pixels = images.stored_pixels(image).load(folder)
    patches, image_set = images.patches(session, folder, image), _set_of(session, image)
    picture = display.draw_crop(
        pixels,
        _look(project, image, image_set),
        box=patches.boxes[cell.position].tolist(),
        patch=patches.patch(cell.position) if outline else None,
        side=image_set.crop_side or 0,
        size=CROP_SIZE,
    )
    return display.as_png(picture)


def field_png(
    session: Session, folder: DataFolder, project: Project, image_id: int, size: int, outlines: bool
) -> bytes:
    image = images.get_image(session, project, image_id)
    pixels = images.stored_pixels(image).load(folder)
    picture = display.draw_field(pixels, _look(project, image, _set_of(session, image)), size)
    if outlines:
        painted = images.patches(session, folder, image).paint(image.height, image.width)
        display.draw_outlines(picture, painted.cells, painted.nuclei)
    return display.as_png(picture)


def _set_of(session: Session, image: Image) -> ImageSet:
    return session.get_one(ImageSet, image.set_id)


def _look(project: Project, image: Image, image_set: ImageSet) -> display.Look:
    colours = display.channel_colours(len(image.channels), image.colour, project.nucleus_channel)
    return display.Look(image_set.contrast, colours)
