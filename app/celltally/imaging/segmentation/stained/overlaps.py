"""Cells that overlap too far to leave a neck still leave two notches, which face each other."""

import cv2
import numpy as np

from celltally.imaging.segmentation.basins import COUNT, X, Y
from celltally.imaging.segmentation.stained.density import Array, Labels

OVERSIZE = 1.15  # times the typical area, from which a piece may be two cells
NOTCH = 0.035  # least depth, in diameters
PART = 0.35  # least area of each side, as a share of the typical one
LONGEST = 1.1  # cut, in diameters
FACING = 0.6  # least cosine between the cut and the way that each notch points


def cut_overlaps(cells: Labels, table: Array, diameter: float, splitting: float) -> None:
    """Cut in place. A cell with an empty row in the table is spared; new ones get new numbers."""
    typical, reach = np.pi * diameter**2 / 4, round(2 * diameter)
    last = len(table) - 1
    for index in np.flatnonzero(table[:, COUNT] > OVERSIZE * typical * 1.3**-splitting):
        x, y = (table[index, [X, Y]] / table[index, COUNT]).astype(int)
        window = cells[max(0, y - reach) : y + reach, max(0, x - reach) : x + reach]
        waiting = [int(index)]
        while waiting:
            number = waiting.pop()
            side = _one_side(window == number, diameter, NOTCH * 8.0**-splitting)
            if side is not None:
                window[side] = last = last + 1
                waiting += [number, last]


def _one_side(mask: Array, diameter: float, least: float) -> Array | None:
    """The pixels on one side of the best cut, if there is a good one."""
    typical, area = np.pi * diameter**2 / 4, np.count_nonzero(mask)
    if area < 2.8 * PART * typical:
        return None
    points, ways, depths = _notches(mask, max(1.2, least * diameter))
    if len(points) < 2:
        return None
    cuts = points[None] - points[:, None]
    lengths = np.maximum(np.linalg.norm(cuts, axis=2), 1)
    facing = np.einsum("ijk,ik->ij", cuts, ways) / lengths
    facing = np.minimum(facing, facing.T)
    scores = np.sqrt(np.outer(depths, depths)) * facing / lengths
    scores[(facing < FACING) | (lengths > min(LONGEST * diameter, 1.02 * np.sqrt(area)))] = 0
    if not scores.any():
        return None
    first, second = np.unravel_index(scores.argmax(), scores.shape)
    (x, y), (across, down) = points[first], cuts[first, second]
    rows, columns = np.ogrid[: mask.shape[0], : mask.shape[1]]
    side = mask & ((rows - y) * across > (columns - x) * down)
    return side if PART * typical < np.count_nonzero(side) < area - PART * typical else None


def _notches(mask: Array, least: float) -> tuple[Array, Array, Array]:
    """The (x, y) of each notch's tip, the unit vector along which it points, and its depth."""
    contours, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    contour = max(contours, key=len).reshape(-1, 2)
    corners = np.sort(cv2.convexHull(contour, returnPoints=False).ravel())
    defects = cv2.convexityDefects(contour, corners) if len(corners) > 3 else None
    rows = np.empty((0, 4), int) if defects is None else defects.reshape(-1, 4)
    starts, ends, tips, depths = rows[rows[:, 3] > least * 256].T  # OpenCV counts in 256ths
    sides = contour[ends] - contour[starts]
    ways = sides[:, ::-1] * [1, -1] / np.maximum(np.hypot(*sides.T), 1)[:, None]
    return contour[tips].astype(float), ways, depths / 256
