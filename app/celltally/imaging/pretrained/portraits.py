"""Each cell alone, centred and turned upright, at one scale and contrast for its whole set."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Plane = NDArray[np.float32]
BRIGHTEST = 1.5  # times the set's white; brighter cells stay a little different from bright ones
SLIDE = 0.9  # the ground of a colour photograph
FRINGE = 1 / 30  # of the cell's length: what is kept beyond the outline, which may be too tight


def portrait(
    pixels: NDArray[Any],
    box: Sequence[int],
    patch: NDArray[np.uint8],
    contrast: Sequence[Sequence[float]],
    colour: bool,
    scale: float,
    side: int,
) -> Plane:
    """(channels, side, side). Neighbours and the image's edge leave no trace in it."""
    top, left, bottom, right = box
    fringe = max(1, round(FRINGE * max(patch.shape)))
    above, before = min(top, 3 * fringe), min(left, 3 * fringe)
    window = pixels[:, top - above : bottom + 3 * fringe, left - before : right + 3 * fringe]
    inside = np.zeros(window.shape[1:], np.uint8)
    inside[above : above + patch.shape[0], before : before + patch.shape[1]] = patch > 0
    low, high = np.array(contrast, np.float32).T[:, :, None, None]
    levels = np.clip((window.astype(np.float32) - low) / (high - low), 0, BRIGHTEST)
    grown = cv2.dilate(inside, np.ones((2 * fringe + 1,) * 2, np.uint8)).astype(np.float32)
    kept, turn = cv2.GaussianBlur(grown, (0, 0), 0.7 * fringe), _upright(inside, scale, side)
    grounds = np.full(len(levels), SLIDE) if colour else _grounds(levels, inside)
    return np.stack(
        [
            _drawn((plane - ground) * kept, turn, scale, side) + ground
            for plane, ground in zip(levels, grounds.tolist(), strict=True)
        ]
    )


def _grounds(levels: Plane, inside: NDArray[np.uint8]) -> NDArray[Any]:
    around = levels[:, inside == 0]
    return np.median(around, axis=1) if around.size else np.zeros(len(levels))


def _upright(inside: NDArray[np.uint8], scale: float, side: int) -> NDArray[np.float64]:
    """The affine map that lays the cell along its own axes, heavy ends always the same way."""
    points = np.array(np.nonzero(inside)[::-1], np.float64)
    centre = points.mean(axis=1)
    points -= centre[:, None]
    axes = np.linalg.eigh(points @ points.T)[1].T
    along = axes @ points
    signs = np.where((along * along * along).sum(axis=1) < 0, -1, 1)
    middle = (along.max(axis=1) + along.min(axis=1)) / 2
    shift = (side - 1) / 2 - scale * signs * (axes @ centre + middle)
    return np.column_stack([scale * signs[:, None] * axes, shift])


def _drawn(plane: Plane, turn: NDArray[np.float64], scale: float, side: int) -> Plane:
    smooth = cv2.GaussianBlur(plane, (0, 0), 0.4 / scale) if scale < 0.8 else plane
    return np.asarray(cv2.warpAffine(smooth, turn, (side, side), flags=cv2.INTER_CUBIC), np.float32)
