"""Which pixels belong to which cell."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Outlines:
    """Two (H, W) label images in which 0 is background and a nucleus has its cell's number.

    Numbers may have gaps. A nucleus lies inside its cell; it may fill it, or be absent.
    """

    cells: NDArray[np.int32]
    nuclei: NDArray[np.int32]


def central_cell(outlines: Outlines) -> Outlines:
    """Keep only the cell that covers the middle of the image, or comes nearest to it."""
    rows, columns = np.nonzero(outlines.cells)
    if rows.size == 0:
        return outlines
    height, width = outlines.cells.shape
    nearest = np.argmin((rows - height // 2) ** 2 + (columns - width // 2) ** 2)
    kept = outlines.cells == outlines.cells[rows[nearest], columns[nearest]]
    return Outlines(outlines.cells * kept, outlines.nuclei * kept)
