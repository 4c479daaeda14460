"""A batch of cells as lists of pixels, so that all compartments are measured in one call."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from celltally.imaging.features.boxes import Boxes
from celltally.imaging.features.kernels import Array, kernel

Columns = dict[str, Array]  # by feature name; the last axis runs over regions

PARTS = ("cell", "nucleus", "cytoplasm")
TINY = 1e-300
MARGIN = 4  # the furthest that a kernel looks from a pixel
NUCLEUS, CYTOPLASM, BACKGROUND = 1, 2, 4


@dataclass(frozen=True, eq=False)
class Regions:
    """Regions that each have a pixel. Region `r` has the pixels `starts[r]:starts[r + 1]`.

    Pixels are listed row by row, counted from their cell's box, so no measure can depend on
    where the cell lies. To see neighbours, a kernel paints one region on a blank `sheet`, at
    `places`, and wipes it afterwards. Indices are unsigned, as Numba then skips a check.
    """

    starts: Array
    firsts: Array  # starts[:-1], signed as NumPy wants them
    areas: Array
    sizes: Array  # (n, 2): the height and width of the cell's box
    rows: Array
    columns: Array
    positions: Array  # in the flattened field
    places: Array  # in the flattened sheet
    sheet_shape: tuple[int, int]
    strides: Array  # of the sheet, in pixels

    def __len__(self) -> int:
        return len(self.areas)

    def sheet(self, dtype: Any) -> Array:
        return np.zeros(self.sheet_shape[0] * self.sheet_shape[1], dtype)

    def steps(self, moves: Array) -> Array:
        """What to add to a place for each (down, right) move. Negative steps wrap around."""
        return np.asarray(moves.dot(self.strides).view(np.uint64))

    def means(self, values: Array) -> Array:
        """Each region's mean of one value for each pixel."""
        return np.asarray(np.add.reduceat(values, self.firsts, -1, np.float64) / self.areas)


@dataclass(frozen=True, eq=False)
class Compartments:
    """The first regions are the cells. A compartment that is empty, or fills its cell, has no
    region of its own and points to the cell's."""

    regions: Regions
    index: Array  # (3, cells): the region of each of PARTS
    present: Array  # (3, cells): whether it has a pixel
    background: Array  # field positions in each cell's box that belong to no cell
    background_starts: Array


def compartments(cells: Array, nuclei: Array, boxes: Boxes, batch: slice) -> Compartments:
    areas, nuclear = boxes.areas[batch], boxes.nucleus_areas[batch]
    present = np.array([areas, nuclear, areas - nuclear]) > 0
    every, split = np.arange(len(areas)), (present[1] & present[2]).nonzero()[0]
    index = np.array([every] * 3)
    index[1:, split] = len(every) + np.arange(2 * len(split)).reshape(2, -1)
    owners = batch.start + np.concatenate([every, split, split, every])
    kinds = np.array([NUCLEUS | CYTOPLASM, NUCLEUS, CYTOPLASM, BACKGROUND])
    kinds = kinds.repeat([len(every), len(split), len(split), len(every)])
    sizes = boxes.sizes[batch]
    height, width = (sizes.max(axis=0) + 2 * MARGIN).tolist()
    room = sizes[:, 0] @ sizes[:, 1] + areas[split].sum()
    starts, listed = np.zeros(len(owners) + 1, np.int64), np.empty((4, room), np.int32)
    _list(
        cells,
        nuclei,
        boxes.numbers[owners],
        boxes.corners.take(owners, axis=0),
        kinds,
        width,
        starts,
        listed,
    )
    own, around = starts[: -len(every)], starts[-len(every) - 1 :]
    rows, columns, positions, places = listed[:, : own[-1]]
    regions = Regions(
        own.view(np.uint64),
        own[:-1],
        own[1:] - own[:-1],
        boxes.sizes.take(owners[: len(own) - 1], axis=0),
        rows,
        columns,
        positions,
        places.view(np.uint32),
        (height, width),
        np.array([width, 1]),
    )
    return Compartments(regions, index, present, listed[2, own[-1] : around[-1]], around - own[-1])


def ratio(above: Array, below: Array) -> Array:
    """For a `below` that is never negative, and is 0 only where `above` is: 0 / 0 gives 0."""
    return above / (below + TINY)


def mean_and_sd(values: Array, starts: Array) -> tuple[Array, Array]:
    """Of each stretch of the last axis, from one of `starts` to the next."""
    firsts, counts = starts[:-1], starts[1:] - starts[:-1]
    means = np.add.reduceat(values, firsts, axis=-1) / counts
    deviations = values - means.repeat(counts, axis=-1)
    return means, np.sqrt(np.add.reduceat(deviations**2, firsts, axis=-1) / counts)


@kernel
def _list(
    cells: Array,
    nuclei: Array,
    numbers: Array,
    corners: Array,
    kinds: Array,
    stride: int,
    starts: Array,
    listed: Array,
) -> None:
    """List each region's pixels: row, column, position in the field and place on the sheet."""
    count = 0
    for r in range(len(numbers)):
        number, top, left, wanted = numbers[r], corners[r, 0], corners[r, 1], kinds[r]
        for y in range(top, corners[r, 2]):
            for x in range(left, corners[r, 3]):
                if cells[y, x] == number:
                    kind = NUCLEUS if nuclei[y, x] == number else CYTOPLASM
                else:
                    kind = 0 if cells[y, x] else BACKGROUND
                if kind & wanted:
                    listed[0, count], listed[1, count] = y - top, x - left
                    listed[2, count] = y * cells.shape[1] + x
                    listed[3, count] = (y - top + MARGIN) * stride + x - left + MARGIN
                    count += 1
        starts[r + 1] = count
