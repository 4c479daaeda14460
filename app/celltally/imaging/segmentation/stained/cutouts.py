"""Crops in which the cell was cut out and laid on black, as in many public sets."""

import cv2
import numpy as np

from celltally.imaging.segmentation.planes import filled
from celltally.imaging.segmentation.stained.density import Array, quantile

BLACK = 0.08  # of the brightest value; JPEG leaves a little in the black
FRINGE = 0.3  # of the cell's brightness, below which its edge is blended with the black


def is_cut_out(planes: Array) -> bool:
    """Black corners and an abrupt edge, around something tinted that passes some of all colours."""
    corners = planes[:3, [0, 0, -1, -1], [0, -1, 0, -1]]
    if len(planes) < 3 or np.sort(corners.max(axis=0))[2] > BLACK * float(planes.max()):
        return False
    brightest = planes[:3].max(axis=0)
    lit = brightest > BLACK * float(brightest.max())
    if not lit.any():
        return False
    colour = quantile(planes[:3, lit].T, 0.5).astype(float)
    edge = lit > cv2.erode(lit.view(np.uint8), np.ones((5, 5), np.uint8))
    abrupt = edge.any() and quantile(brightest[edge], 0.5) > 0.7 * colour.max()
    return bool(
        abrupt and colour.min() > 0.15 * colour.max() and colour.min() < 0.95 * colour.max()
    )


def cut_out(planes: Array) -> Array:
    """The uint8 mask of the largest thing on the black."""
    brightest = planes.max(axis=0)
    level = FRINGE * float(quantile(brightest[brightest > BLACK * float(brightest.max())], 0.5))
    _, parts, stats, _ = cv2.connectedComponentsWithStats((brightest > level).view(np.uint8))
    return filled((parts == 1 + stats[1:, cv2.CC_STAT_AREA].argmax()).view(np.uint8))
