"""Outlines as one small bitmap per cell: compact, and one cell is read without its field."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from celltally.imaging.outlines import Outlines

CYTOPLASM, NUCLEUS = 1, 2


@dataclass(frozen=True)
class Patches:
    """Cell i's box, row by row from `codes[starts[i]]`: 0 outside it, CYTOPLASM or NUCLEUS."""

    numbers: NDArray[Any]
    boxes: NDArray[Any]  # top, left, bottom, right
    starts: NDArray[Any]
    codes: NDArray[np.uint8]

    def patch(self, index: int) -> NDArray[np.uint8]:
        top, left, bottom, right = self.boxes[index].tolist()
        start, height, width = int(self.starts[index]), bottom - top, right - left
        return self.codes[start : start + height * width].reshape(height, width)

    def cell_at(self, x: float, y: float) -> int | None:
        """The index of the cell that covers this point."""
        row, column = round(y), round(x)
        top, left, bottom, right = self.boxes.T
        near = (top <= row) & (row < bottom) & (left <= column) & (column < right)
        for index in np.flatnonzero(near).tolist():
            if self.patch(index)[row - top[index], column - left[index]]:
                return int(index)
        return None

    def paint(self, height: int, width: int) -> Outlines:
        cells, nuclei = np.zeros((2, height, width), np.int32)
        for index, (top, left, bottom, right) in enumerate(self.boxes.tolist()):
            patch, number = self.patch(index), self.numbers[index]
            cells[top:bottom, left:right][patch > 0] = number
            nuclei[top:bottom, left:right][patch == NUCLEUS] = number
        return Outlines(cells, nuclei)


def cut_patches(outlines: Outlines, numbers: NDArray[Any], boxes: NDArray[Any]) -> Patches:
    areas = np.prod(boxes[:, 2:] - boxes[:, :2], axis=1, dtype=np.int64)
    patches = Patches(numbers, boxes, np.cumsum(areas) - areas, np.empty(areas.sum(), np.uint8))
    codes = (outlines.nuclei > 0).view(np.uint8) + np.uint8(CYTOPLASM)
    for index, (top, left, bottom, right) in enumerate(boxes.tolist()):
        box = np.s_[top:bottom, left:right]
        np.multiply(outlines.cells[box] == numbers[index], codes[box], out=patches.patch(index))
    return patches
