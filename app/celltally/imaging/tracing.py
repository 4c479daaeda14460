"""Outlines as polygons, for pages that draw them at any zoom."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Ring = list[float]  # x, y, x, y, ...; whole numbers are the centres of pixels
SCALE = 4  # OpenCV runs through the centres of edge pixels; enlarged, these lie near the edge
TOLERANCE = 0.6  # pixels; enough to straighten the steps of a slanting edge


def trace(region: NDArray[Any], top: int, left: int) -> list[Ring]:
    """A ring for each piece and each hole of a mask that starts at this place in its field."""
    enlarged = (region > 0).view(np.uint8).repeat(SCALE, axis=0).repeat(SCALE, axis=1)
    contours, _ = cv2.findContours(enlarged, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    corners = (cv2.approxPolyDP(contour, TOLERANCE * SCALE, True) for contour in contours)
    origin = np.array([left, top]) - 0.5 + 0.5 / SCALE
    return [(ring / SCALE + origin).round(1).ravel().tolist() for ring in corners]
