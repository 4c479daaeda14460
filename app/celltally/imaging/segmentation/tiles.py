"""Outline a very large field tile by tile, so that memory follows the tile and not the field."""

from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from celltally.imaging.outlines import Outlines

SIDE = 3000


def in_tiles(
    pixels: NDArray[Any], outline: Callable[[NDArray[Any]], Outlines], margin: int
) -> Outlines:
    """Tiles overlap by `margin`. A cell on a seam belongs to the first tile that finds it."""
    shape, side = pixels.shape[1:], max(SIDE, 4 * margin)
    if max(shape) <= side:
        return outline(pixels)
    whole, count = Outlines(np.zeros(shape, np.int32), np.zeros(shape, np.int32)), 0
    for (rows, own_rows), (columns, own_columns) in product(
        *(_spans(n, side, margin) for n in shape)
    ):
        part = outline(pixels[:, rows, columns])
        free = whole.cells[rows, columns] == 0
        own = _new_cells(part.cells, free, own_rows, own_columns)
        numbers = np.zeros(part.cells.max() + 1, np.int32)
        numbers[own] = count + 1 + np.arange(len(own))
        count += len(own)
        np.copyto(whole.cells[rows, columns], numbers.take(part.cells), where=free)
        np.copyto(whole.nuclei[rows, columns], numbers.take(part.nuclei), where=free)
    return whole


def _spans(length: int, side: int, margin: int) -> list[tuple[slice, range]]:
    """Each tile's extent in the field, and the part of the tile in which it sees cells whole.

    Those parts overlap too, as two tiles may place a cell's centre a little differently.
    """
    step, slack = -(-length // -(-length // side)), margin // 4
    return [
        (
            slice(first := max(0, at - margin), at + step + margin),
            range(at - first - slack, at - first + step + slack),
        )
        for at in range(0, length, step)
    ]


def _new_cells(
    cells: NDArray[np.int32], free: NDArray[np.bool_], rows: range, columns: range
) -> NDArray[np.intp]:
    """The numbers of those that are centred in these ranges and lie mostly on free ground."""
    places = np.flatnonzero(cells)
    numbers = cells.take(places)
    areas = np.maximum(np.bincount(numbers), 1)
    y, x, new = (
        np.bincount(numbers, values) / areas
        for values in (*np.divmod(places, cells.shape[1]), free.take(places))
    )
    inside = (y >= rows.start) & (y < rows.stop) & (x >= columns.start) & (x < columns.stop)
    return np.flatnonzero(inside & (new > 0.5))
