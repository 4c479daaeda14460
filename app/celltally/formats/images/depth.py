"""Make one plane of a z stack: the maximum, the sharpest plane, or one by its number."""

from collections.abc import Callable
from functools import reduce
from typing import Literal

import numpy as np

from celltally.errors import InputError
from celltally.formats.images.stacks import Pixels

ZChoice = Literal["max", "sharpest"] | int  # planes count from 1
FOCUS_SIGMA = 1.5  # pixels: above the grain of noise, below the edge of a nucleus


def flattened(count: int, plane: Callable[[int], Pixels], choice: ZChoice) -> Pixels:
    """`plane(z)` gives (channels, height, width). No more than two are held at a time."""
    if count == 1:
        return plane(0)
    if choice == "max":
        return reduce(np.fmax, map(plane, range(count)))
    if choice == "sharpest":
        return max(map(plane, range(count)), key=_sharpness)
    return plane(chosen_plane(count, choice))


def chosen_plane(count: int, number: int) -> int:
    """From 0. An image or a channel with one plane gives that one."""
    if number > count > 1:
        raise InputError(f"Z plane {number} was asked for, but there are only {count}.")
    return min(number, count) - 1


def z_note(count: int, choice: ZChoice, where: str = "") -> str:
    if choice == "max":
        return f"The {count} z planes{where} were merged by maximum projection."
    kept = "the sharpest" if choice == "sharpest" else f"plane {choice}"
    return f"Of the {count} z planes{where}, {kept} was kept."


def _sharpness(pixels: Pixels) -> float:
    """One plane for all channels, so that they stay aligned. A dim one has an equal say."""
    return sum(float(np.log(_edge_energy(channel) + 1e-30)) for channel in pixels)


def _edge_energy(channel: Pixels) -> float:
    import cv2

    values = np.nan_to_num(channel.astype(np.float32), posinf=0, neginf=0)
    smooth = cv2.GaussianBlur(cv2.medianBlur(values, 3), (0, 0), FOCUS_SIGMA)  # median: hot pixels
    return float(cv2.norm(cv2.Laplacian(smooth, cv2.CV_32F), cv2.NORM_L2SQR))
