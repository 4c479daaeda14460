"""Find the cells of a label image in one pass, whatever their numbers."""

import secrets
from dataclasses import dataclass

import numpy as np

from celltally import limits
from celltally.errors import TooLargeError
from celltally.imaging.features.kernels import Array, kernel

SMALL_COVER = 2**22  # pixels of boxes that cost too little to refuse
# No file can be made to collide under a random hash. Sorting the cells undoes its effect.
SALT = secrets.randbits(31) | 1


@dataclass(frozen=True, eq=False)
class Boxes:
    """One row for each cell, in order of mask number."""

    numbers: Array
    corners: Array  # (n, 4): top, left, and the exclusive bottom, right
    sizes: Array  # (n, 2): height, width
    areas: Array
    nucleus_areas: Array


def find_boxes(cells: Array, nuclei: Array) -> Boxes:
    most = min(int(cells.max(initial=0)), cells.size, limits.CELLS_PER_FIELD)
    cover = limits.BOX_COVER * cells.size + SMALL_COVER
    slots, table = np.zeros(2 << most.bit_length(), np.int32), np.zeros((most + 2, 7), np.int64)
    count, covered = _scan(cells, nuclei, SALT, slots, table, cover)
    _check(count, covered > cover)
    table = table[1 + table[1 : count + 1, 0].argsort()]
    corners, sizes = table[:, 1:5].copy(), table[:, 3:5] - table[:, 1:3]
    return Boxes(table[:, 0].astype(np.int32), corners, sizes, table[:, 5], table[:, 6])


def _check(count: int, scattered: bool) -> None:
    if count > limits.CELLS_PER_FIELD:
        raise TooLargeError(f"The field has more than {limits.CELLS_PER_FIELD:,} cells.")
    if scattered:
        raise TooLargeError(
            "The mask's objects are scattered: their boxes cover the field more than "
            f"{limits.BOX_COVER} times over. Each cell needs a number of its own."
        )


@kernel
def _scan(
    cells: Array, nuclei: Array, salt: int, slots: Array, table: Array, cover: int
) -> tuple[int, int]:
    """Fill `table` from row 1: number, box, area, nucleus area. Stop once past a limit."""
    count = covered = 0
    for y in range(cells.shape[0]):
        x = 0
        while x < cells.shape[1]:
            number, left, nuclear = cells[y, x], x, 0
            while x < cells.shape[1] and cells[y, x] == number:
                nuclear += nuclei[y, x] == number
                x += 1
            if number <= 0:
                continue
            slot = (number * salt & 0xFFFFFFFF) * len(slots) >> 32
            while slots[slot] and table[slots[slot], 0] != number:
                slot = (slot + 1) & (len(slots) - 1)
            if not slots[slot]:
                count += 1
                slots[slot] = count
                table[count, 0], table[count, 1], table[count, 2] = number, y, left
                table[count, 3] = y
            row = table[slots[slot]]
            covered -= (row[3] - row[1]) * (row[4] - row[2])
            row[2] = left if left < row[2] else row[2]
            row[3], row[4] = y + 1, x if x > row[4] else row[4]
            covered += (row[3] - row[1]) * (row[4] - row[2])
            row[5] += x - left
            row[6] += nuclear
            if count == len(table) - 1 or covered > cover:
                return count, covered
    return count, covered
