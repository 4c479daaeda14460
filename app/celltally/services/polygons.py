"""What the field view draws: each cell of an image, with its stage and its outline."""

from collections.abc import Collection, Iterator
from typing import Any

from sqlalchemy.orm import Session

from celltally.db.tables import Image, Project
from celltally.imaging.tracing import trace
from celltally.services import blinding, images
from celltally.services.cells import CellReader
from celltally.storage.folder import DataFolder


def outlined_cells(
    session: Session, folder: DataFolder, project: Project, image: Image, blind: Collection[int]
) -> Iterator[dict[str, Any]]:
    images.stored_pixels(image)  # refuses the rows of a table, which have no outlines
    cells = CellReader(session, folder, project).rows(image)
    traced = trace(images.patches(session, folder, image))
    for cell, (outline, nucleus) in zip(cells, traced, strict=True):
        yield blinding.veiled(cell, blind)._asdict() | {"outline": outline, "nucleus": nucleus}
