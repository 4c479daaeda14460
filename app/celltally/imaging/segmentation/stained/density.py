"""Optical density: how much stain the light has passed through."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from celltally.imaging.precision import within_float32

Plane = NDArray[Any]
Labels = NDArray[np.int32]
DARKEST = 0.02  # share of the light below which a camera shows only its noise


def light(pixels: NDArray[Any], channel: int | None) -> Plane:
    """(3, H, W) for a photograph, else (1, H, W); not a copy."""
    return pixels[:3] if channel is None else pixels[channel : channel + 1]


def main_plane(planes: Plane) -> Plane:
    """Green, which eosin, azure and haematoxylin all absorb, or the only plane."""
    return np.asarray(within_float32(planes[len(planes) // 2]), np.float32)


def density(plane: Plane, ground: Plane | float) -> Plane:
    """Beer and Lambert's law: 0 on the ground, and proportional to the amount of stain."""
    passed = plane / np.maximum(ground, np.float32(1e-30))
    return -cv2.log(np.maximum(passed, DARKEST, dtype=np.float32)).reshape(plane.shape)


def disc(radius: float) -> Plane:
    """A round structuring element, at least 3×3."""
    side = 2 * max(1, round(radius)) + 1
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))


def filled(mask: Plane) -> Plane:
    """A uint8 mask without its holes."""
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return cv2.drawContours(mask.copy(), contours, -1, 1, cv2.FILLED)


def otsu(values: Plane) -> float:
    """The cut with the most variance between the values below and above it."""
    low, high = float(values.min()), float(values.max())
    scale = 255 / ((high - low) or 1)
    levels = ((values - low) * scale).astype(np.uint8).reshape(1, -1)
    return low + (cv2.threshold(levels, 0, 1, cv2.THRESH_OTSU)[0] + 1) / scale


def steepness(plane: Plane) -> Plane:
    """The size of the gradient, per pixel."""
    across, down = (cv2.Sobel(plane, cv2.CV_32F, x, 1 - x, scale=1 / 8) for x in (1, 0))
    return cv2.magnitude(across, down)
