"""Outlines as polygons, for pages that draw them at any zoom."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from skimage.measure import find_contours

Ring = list[float]  # x, y, x, y, ...; whole numbers are the centres of pixels
TOLERANCE = 0.2  # pixels; so little that every pixel's centre stays on its own side


def trace(region: NDArray[Any], top: int, left: int) -> list[Ring]:
    """A ring for each piece and each hole of a mask that starts at this place in its field."""
    padded = cv2.copyMakeBorder((region > 0).view(np.uint8), 1, 1, 1, 1, cv2.BORDER_CONSTANT)
    contours = find_contours(padded, 0.5, fully_connected="high")
    rings = (cv2.approxPolyDP(c[1:, ::-1].astype(np.float32), TOLERANCE, True) for c in contours)
    return [(ring + np.array([left - 1, top - 1])).ravel().tolist() for ring in rings]
