"""Cells are measured in batches, which bounds the memory and keeps their pixels in the cache."""

from collections.abc import Iterator
from itertools import pairwise

from celltally import limits
from celltally.errors import TooLargeError
from celltally.imaging.features.kernels import Array

BATCH_VALUES = 2**17  # pixels × channels
PIXELS_PER_CELL = 100  # what a cell costs beyond its box
LARGEST_SHEET = 2**22


def batches(sizes: Array, channels: int) -> Iterator[slice]:
    """Runs of cells, given the height and width of their boxes."""
    areas = sizes[:, 0] * sizes[:, 1]
    if areas.max(initial=0) * channels > limits.CELL_VALUES:
        height, width = sizes[areas.argmax()]
        raise TooLargeError(
            f"One object spans {width:,} × {height:,} pixels, which is too large to measure as a "
            f"cell: the limit is {limits.CELL_VALUES:,} pixels over all channels."
        )
    batch = (areas + PIXELS_PER_CELL).cumsum() * channels // BATCH_VALUES
    ends = (batch[1:] > batch[:-1]).nonzero()[0] + 1
    for start, end in pairwise([0, *ends.tolist(), len(sizes)]):
        yield from _on_small_sheets(sizes, start, end)


def _on_small_sheets(sizes: Array, start: int, end: int) -> Iterator[slice]:
    """A batch shares one sheet, so a tall thin object and a wide flat one must not meet in it."""
    if end - start > 1 and sizes[start:end].max(axis=0).prod() > LARGEST_SHEET:
        yield from _on_small_sheets(sizes, start, (start + end) // 2)
        yield from _on_small_sheets(sizes, (start + end) // 2, end)
    elif end > start:
        yield slice(start, end)
