"""Outlines as one small bitmap per cell: compact, and one cell is read without its field."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from celltally.imaging.outlines import Outlines

CYTOPLASM, NUCLEUS = 1, 2
BATCH_PIXELS = 2**16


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
        return Outlines(self.paint_on(cells, CYTOPLASM), self.paint_on(nuclei, NUCLEUS))

    def paint_on(self, labels: NDArray[Any], level: int) -> NDArray[Any]:
        """The whole cells from CYTOPLASM on, or only each NUCLEUS."""
        for index, (top, left, bottom, right) in enumerate(self.boxes.tolist()):
            labels[top:bottom, left:right][self.patch(index) >= level] = self.numbers[index]
        return labels

    def paint_at(self, rows: NDArray[Any], columns: NDArray[Any]) -> Outlines:
        """Only these ascending rows and columns of what `paint` gives."""
        cells, nuclei = np.zeros((2, len(rows), len(columns)), np.int32)
        down, across = (
            rows.searchsorted(self.boxes[:, ::2]),
            columns.searchsorted(self.boxes[:, 1::2]),
        )
        shown = np.flatnonzero((down[:, 0] < down[:, 1]) & (across[:, 0] < across[:, 1]))
        facts = np.column_stack([down, across, self.boxes[:, :2], self.numbers])[shown].tolist()
        for index, (y0, y1, x0, x1, top, left, number) in zip(shown.tolist(), facts, strict=True):
            patch = self.patch(index).take(rows[y0:y1] - top, 0).take(columns[x0:x1] - left, 1)
            cells[y0:y1, x0:x1][patch > 0] = number
            nuclei[y0:y1, x0:x1][patch == NUCLEUS] = number
        return Outlines(cells, nuclei)

    def select(self, indices: NDArray[Any]) -> "Patches":
        return Patches(self.numbers[indices], self.boxes[indices], self.starts[indices], self.codes)


def cut_patches(outlines: Outlines, numbers: NDArray[Any], boxes: NDArray[Any]) -> Patches:
    top, left, bottom, right = boxes.astype(np.int64).T
    heights, areas = bottom - top, (bottom - top) * (right - left)
    # All boxes' rows, one after another: where each starts in the field, its width, its cell.
    firsts = _ranges(top, heights) * outlines.cells.shape[1] + left.repeat(heights)
    widths, owners = (right - left).repeat(heights), numbers.repeat(heights)
    cells, nuclei = outlines.cells.ravel(), outlines.nuclei.ravel()
    ends = widths.cumsum().searchsorted(np.arange(BATCH_PIXELS, areas.sum(), BATCH_PIXELS))
    codes = []
    for start, end in pairwise([0, *ends.tolist(), len(widths)]):
        positions = _ranges(firsts[start:end], widths[start:end])
        inside = cells.take(positions) == owners[start:end].repeat(widths[start:end])
        codes.append(inside * ((nuclei.take(positions) > 0) + np.uint8(CYTOPLASM)))
    return Patches(numbers, boxes, areas.cumsum() - areas, np.concatenate(codes))


def _ranges(starts: NDArray[Any], lengths: NDArray[Any]) -> NDArray[Any]:
    """`arange(start, start + length)` for each pair, joined."""
    joined: NDArray[Any] = (starts - (lengths.cumsum() - lengths)).repeat(lengths)
    joined += np.arange(len(joined))
    return joined
