"""Outlines as label images."""

from collections.abc import Iterator

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from celltally.db.tables import Image, Project
from celltally.formats.labels.masks import export_names, mask_tiff, mask_type
from celltally.imaging.patches import CYTOPLASM, NUCLEUS
from celltally.services import images
from celltally.services.progress import Progress
from celltally.storage.folder import DataFolder


def mask_files(
    session: Session, folder: DataFolder, project: Project, progress: Progress, nuclei: bool
) -> Iterator[tuple[str, bytes]]:
    """Each field's relative file name and TIFF. The numbers are the cells' `mask_number`."""
    pictured = images.in_project(project) & Image.pixels_key.is_not(None)
    names = session.execute(select(Image.id, Image.name).where(pictured).order_by(Image.id)).all()
    progress.expect(len(names))
    for image_id, name in progress.counting(export_names(dict(names)).items()):
        image = session.get_one(Image, image_id)
        patches = images.patches(session, folder, image)
        blank = np.zeros((image.height, image.width), mask_type(patches.numbers))
        yield name, mask_tiff(patches.paint_on(blank, NUCLEUS if nuclei else CYTOPLASM))
