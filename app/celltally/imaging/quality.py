"""A field's focus and saturation, and which fields stand out from their set."""

from collections.abc import Sequence
from itertools import compress
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from celltally.imaging.segmentation.planes import despeckled

OUT_OF_FOCUS, SATURATED, EMPTY = FLAGS = ("out of focus", "saturated", "empty")
WINDOW = 512  # pixels to a side on which the focus is measured
GRID = 256  # samples to a side for the rest
SMALLEST = 48  # pixels to a side; less has too few edges
FEWEST_FIELDS = 5  # fewer do not show what is usual
NOISE_MARGIN = 12.0  # times the lower quartile of the squared slopes
SPREADS = 3.0  # how far from its set a field must be, in robust standard deviations
SOFTER = 0.6  # and in the natural logarithm of its sharpness
CLIPPED = 0.02  # and in the share of its pixels at the top of the range
SPARSE = 0.05  # of the usual number of cells

Measures = dict[str, Any]


def measure_quality(pixels: NDArray[Any], colour: bool) -> Measures:
    """`sharpness` and `clipped`, a value for each channel. Green stands for a colour picture."""
    if min(pixels.shape[1:]) < SMALLEST:
        return {}
    planes = pixels[1:2] if colour else pixels
    steps = [-(-side // GRID) for side in pixels.shape[1:]]
    grids = planes[:, :: steps[0], :: steps[1]].astype(np.float32)
    windows = (_busiest(plane, grid, steps) for plane, grid in zip(planes, grids, strict=True))
    return {"sharpness": list(map(_sharpness, windows)), "clipped": list(map(_clipped, grids))}


def _clipped(grid: NDArray[np.float32]) -> float:
    """A 12-bit camera's top is not that of its file's type, so the brightest value is taken."""
    return round(float(np.mean(grid == grid.max())), 4) if grid.max() > grid.min() else 0.0


def _busiest(plane: NDArray[Any], grid: NDArray[np.float32], steps: list[int]) -> NDArray[Any]:
    box = (WINDOW // steps[1], WINDOW // steps[0])
    busy = cv2.blur(np.abs(cv2.Laplacian(grid, cv2.CV_32F)), (max(box[0], 1), max(box[1], 1)))
    centre = np.multiply(np.unravel_index(busy.argmax(), busy.shape), steps)
    top, left = np.maximum(np.minimum(centre - WINDOW // 2, np.subtract(plane.shape, WINDOW)), 0)
    return plane[top : top + WINDOW, left : left + WINDOW]


def _sharpness(window: NDArray[Any]) -> float | None:
    """The logarithm of how much steeper the edges are at full size than at a quarter of it.

    A ratio does not depend on brightness or on the number of cells. None if there are no edges.
    """
    fine = despeckled(window)  # hot pixels would pass for sharp edges
    slopes = _squared_slopes(fine)
    noise = NOISE_MARGIN * float(np.quantile(slopes[::5, ::5], 0.25))
    steep = float(np.mean(np.square(np.maximum(slopes - noise, 0)), dtype=np.float64))
    coarse = _squared_slopes(cv2.pyrDown(cv2.pyrDown(fine))) / 16
    broad = float(np.mean(np.square(coarse), dtype=np.float64))
    return round(0.5 * float(np.log(steep / broad + 1e-3)), 3) if 0 < broad < np.inf else None


def _squared_slopes(plane: NDArray[Any]) -> NDArray[np.float32]:
    across, down = cv2.Sobel(plane, cv2.CV_32F, 1, 0), cv2.Sobel(plane, cv2.CV_32F, 0, 1)
    return np.asarray(across * across + down * down, np.float32)


def flag_fields(
    measures: Sequence[Measures], cells: Sequence[int], channel: int
) -> list[list[str]]:
    """The flags of each field of one set. Focus is judged on `channel`, saturation on all."""
    counts = np.array(cells)
    empty = counts <= SPARSE * np.median(counts) if len(counts) >= FEWEST_FIELDS else counts == 0
    sharpness, clipped = _table(measures, "sharpness"), _table(measures, "clipped")
    # An empty field has no edges to judge, and must not set the standard for the others.
    sharpness[counts == 0] = np.nan
    soft = _stands_out(-sharpness[:, min(channel, sharpness.shape[1] - 1)], SOFTER)
    saturated = np.any([_stands_out(column, CLIPPED) for column in clipped.T], axis=0)
    found = np.column_stack([soft, saturated, empty]).tolist()
    return [list(compress(FLAGS, row)) for row in found]


def _table(measures: Sequence[Measures], name: str) -> NDArray[np.float64]:
    width = max(len(field.get(name, [None])) for field in measures)
    return np.array([field.get(name, [None] * width) for field in measures], np.float64)


def _stands_out(values: NDArray[np.float64], least: float) -> NDArray[np.bool_]:
    known = values[~np.isnan(values)]
    if len(known) < FEWEST_FIELDS:
        return np.zeros(len(values), bool)
    usual = np.median(known)
    spread = 1.4826 * np.median(np.abs(known - usual))
    return np.asarray(values > usual + max(least, SPREADS * spread))
