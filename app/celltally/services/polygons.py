"""What the field view draws: each cell of an image, with its stage and its outline."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sqlalchemy.orm import Session

from celltally.db.tables import Image, Project
from celltally.imaging.patches import NUCLEUS
from celltally.imaging.tracing import trace
from celltally.services import images
from celltally.services.cells import CellReader
from celltally.storage.folder import DataFolder


def outlined_cells(
    session: Session, folder: DataFolder, project: Project, image: Image
) -> Iterator[dict[str, Any]]:
    images.stored_pixels(image)  # refuses the rows of a table, which have no outlines
    patches = images.patches(session, folder, image)
    for index, cell in enumerate(CellReader(session, folder, project).of_image(image)):
        patch, (top, left) = patches.patch(index), patches.boxes[index, :2].tolist()
        nucleus = patch == NUCLEUS
        is_all_nucleus = np.count_nonzero(nucleus) == np.count_nonzero(patch)
        yield cell._asdict() | {
            "outline": trace(patch, top, left),
            "nucleus": [] if is_all_nucleus else trace(nucleus, top, left),
        }
