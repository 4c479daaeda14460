"""A batch of cells as lists of pixels, so that all compartments are measured in one call."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from celltally.imaging.features.boxes import Boxes
from celltally.imaging.features.kernels import Array, kernel

Columns = dict[str, Array]  # by feature name; the last axis runs over regions

PARTS = ("cell", "nucleus", "cytoplasm")
MARGIN = 8  # the furthest that a kernel looks from a pixel
NUCLEUS, CYTOPLASM, BACKGROUND = 1, 2, 4


@dataclass(frozen=True, eq=False)
class Regions:
    """Regions that each have a pixel. Region `r` has the pixels `starts[r]:starts[r + 1]`.

    Pixels are listed row by row, counted from their cell's box, so no measure can depend on
    where the cell lies. To see neighbours, a kernel paints one region on a blank `sheet`, at
    `places`, and wipes it afterwards. Indices are unsigned, as Numba then skips a check.
    """

    starts: Array
    areas: Array
    rows: Array
    columns: Array
    positions: Array  # in the flattened field
    places: Array  # in the flattened sheet
    sheet_shape: tuple[int, int]

    def __len__(self) -> int:
        return len(self.areas)

    def sheet(self, dtype: Any) -> Array:
        return np.zeros(self.sheet_shape[0] * self.sheet_shape[1], dtype)

    def steps(self, moves: Array) -> Array:
        """What to add to a place for each (down, right) move. Negative steps wrap around."""
        return np.asarray(moves @ (self.sheet_shape[1], 1)).view(np.uint64)

    def means(self, values: Array) -> Array:
        """Each region's mean of one value for each pixel."""
        sums = np.add.reduceat(values, self.starts[:-1].view(np.int64), axis=-1, dtype=np.float64)
        return np.asarray(sums / self.areas)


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
    sizes = boxes.corners[batch, 2:] - boxes.corners[batch, :2]
    height, width = (sizes.max(axis=0) + 2 * MARGIN).tolist()
    room = sizes[:, 0] @ sizes[:, 1] + areas[split].sum()
    starts, listed = np.zeros(len(owners) + 1, np.int64), np.empty((4, room), np.int32)
    _list(cells, nuclei, boxes.numbers[owners], boxes.corners[owners], kinds, width, starts, listed)
    own, around = starts[: -len(every)], starts[-len(every) - 1 :]
    rows, columns, positions, places = listed[:, : own[-1]]
    regions = Regions(
        own.view(np.uint64),
        own[1:] - own[:-1],
        rows,
        columns,
        positions,
        places.view(np.uint32),
        (height, width),
    )
    return Compartments(regions, index, present, listed[2, own[-1] : around[-1]], around - own[-1])


def ratio(above: Array, below: Array) -> Array:
    """`above / below`, and 0 where `below` is 0."""
    return np.asarray(above / np.where(below, below, np.inf))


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
