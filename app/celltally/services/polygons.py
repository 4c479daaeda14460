"""What the field view draws: each cell of an image, with its stage and its outline."""

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
from sqlalchemy.orm import Session

from celltally.db.tables import Image, Project
from celltally.imaging.patches import NUCLEUS, Patches
from celltally.imaging.tracing import Ring, trace
from celltally.services import blinding, images
from celltally.services.cells import CellReader
from celltally.storage.folder import DataFolder


def outlined_cells(
    session: Session, folder: DataFolder, project: Project, image: Image, blind: Collection[int]
) -> Iterator[dict[str, Any]]:
    images.stored_pixels(image)  # refuses the rows of a table, which have no outlines
    patches = images.patches(session, folder, image)
    for index, cell in enumerate(CellReader(session, folder, project).of_image(image)):
        outline, nucleus = rings_of(patches, index)
        yield blinding.veiled(cell, blind)._asdict() | {"outline": outline, "nucleus": nucleus}


def rings_of(patches: Patches, index: int) -> tuple[list[Ring], list[Ring]]:
    """Of the cell, and of its nucleus unless that is all there is."""
    patch, (top, left) = patches.patch(index), patches.boxes[index, :2].tolist()
    nucleus = patch == NUCLEUS
    is_all_nucleus = np.count_nonzero(nucleus) == np.count_nonzero(patch)
    return trace(patch, top, left), [] if is_all_nucleus else trace(nucleus, top, left)
