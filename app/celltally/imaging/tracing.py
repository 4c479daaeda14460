"""Outlines as polygons, for pages that draw them at any zoom."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Ring = list[float]  # x, y, x, y, ...; whole numbers are the centres of pixels
TOLERANCE = 0.2  # pixels; so little that every pixel's centre stays on its own side
_BETWEEN = np.array([1, 2, 1], np.float32)  # both ways, it interpolates in quarters


def trace(region: NDArray[Any], top: int, left: int) -> list[Ring]:
    """A ring for each piece and each hole of a mask that starts at this place in its field.

    The rings of marching squares, but several times sooner: the border of what is at least half
    inside, on a grid twice as fine.
    """
    fine = np.zeros((2 * region.shape[0] + 1, 2 * region.shape[1] + 1), np.uint8)
    fine[1::2, 1::2] = region > 0
    inside = cv2.sepFilter2D(fine, -1, _BETWEEN, _BETWEEN, delta=-1, borderType=cv2.BORDER_CONSTANT)
    contours, _ = cv2.findContours(inside, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    rings = (cv2.approxPolyDP(contour, 2 * TOLERANCE, True) for contour in reversed(contours))
    corner = np.array([2 * left - 1, 2 * top - 1])
    return [((ring[::-1] + corner) / 2).ravel().tolist() for ring in rings]
