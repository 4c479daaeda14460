"""Optical density: how much stain the light has passed through."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from celltally.imaging.segmentation.planes import LARGEST

Array = NDArray[Any]
Labels = NDArray[np.int32]
DARKEST = 0.02  # share of the light below which a camera shows only its noise
TINY = 1e-6  # stands in for a divisor of 0


def light(pixels: Array, channel: int | None) -> Array:
    """(3, H, W) for a photograph, else (1, H, W)."""
    planes = pixels[:3] if channel is None else pixels[channel : channel + 1]
    return np.nan_to_num(planes.clip(-LARGEST, LARGEST)) if planes.dtype.kind == "f" else planes


def main_plane(planes: Array) -> Array:
    """Green, which eosin, azure and haematoxylin all absorb, or the only plane."""
    return np.asarray(planes[len(planes) // 2], np.float32)


def density(plane: Array, ground: Array | float) -> Array:
    """Beer and Lambert's law: 0 on the ground, and proportional to the amount of stain."""
    passed = plane / np.maximum(ground, 1e-20, dtype=np.float32)
    return -np.log(np.maximum(passed, DARKEST, out=passed), out=passed)


def quantile(values: Array, share: float) -> Any:
    """Along the first axis. On a small crop NumPy's own takes longer than all the image work."""
    rank = int(share * (len(values) - 1))
    return np.partition(values, rank, axis=0)[rank]


def otsu(values: Array) -> float:
    """The cut with the most variance between the values below and above it."""
    low, high = float(values.min()), float(values.max())
    scale = 255 / max(high - low, TINY)
    levels = ((values - low) * scale).astype(np.uint8).reshape(1, -1)
    return low + (cv2.threshold(levels, 0, 1, cv2.THRESH_OTSU)[0] + 1) / scale


def steepness(plane: Array) -> Array:
    """The size of the gradient, per pixel."""
    across, down = (cv2.Sobel(plane, cv2.CV_32F, x, 1 - x, scale=1 / 8) for x in (1, 0))
    return cv2.magnitude(across, down)
