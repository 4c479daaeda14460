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
    """Tiles overlap by `margin`. A cell belongs to the one with its nucleus's first pixel."""
    shape, side = pixels.shape[1:], max(SIDE, 4 * margin)
    if max(shape) <= side:
        return outline(pixels)
    whole, count = Outlines(np.zeros(shape, np.int32), np.zeros(shape, np.int32)), 0
    for (rows, own_rows), (columns, own_columns) in product(
        *(_spans(n, side, margin) for n in shape)
    ):
        part = outline(pixels[:, rows, columns])
        own = _starting_in(part.nuclei, own_rows, own_columns)
        numbers = np.zeros(part.cells.max() + 1, np.int32)
        numbers[own] = count + 1 + np.arange(len(own))
        count += len(own)
        free = whole.cells[rows, columns] == 0
        np.copyto(whole.cells[rows, columns], numbers.take(part.cells), where=free)
        np.copyto(whole.nuclei[rows, columns], numbers.take(part.nuclei), where=free)
    return whole


def _spans(length: int, side: int, margin: int) -> list[tuple[slice, range]]:
    """Each tile's extent in the field, and the part of the tile that is its own."""
    step = -(-length // -(-length // side))
    return [
        (
            slice(first := max(0, at - margin), at + step + margin),
            range(at - first, at - first + step),
        )
        for at in range(0, length, step)
    ]


def _starting_in(labels: NDArray[np.int32], rows: range, columns: range) -> NDArray[np.intp]:
    places = np.flatnonzero(labels)
    firsts = np.full(labels.max() + 1, labels.size)
    np.minimum.at(firsts, labels.take(places), places)
    y, x = np.divmod(firsts, labels.shape[1])
    inside = (y >= rows.start) & (y < rows.stop) & (x >= columns.start) & (x < columns.stop)
    return np.flatnonzero(inside & (firsts < labels.size))
