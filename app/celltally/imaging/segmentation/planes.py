"""Single planes made ready for finding cells: despeckled, smoothed, and rid of uneven light."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Plane = NDArray[np.float32]
LARGEST = 1e15  # its square still fits single precision
GROUND_STEPS = 15  # the ground is worked out on a grid with this many steps to the span


def despeckled(plane: NDArray[Any]) -> Plane:
    """A 3×3 median: it removes hot pixels and leaves edges where they are."""
    if plane.dtype not in (np.uint8, np.uint16):
        plane = _finite(plane)
    return np.asarray(cv2.medianBlur(np.ascontiguousarray(plane), 3), np.float32)


def blurred(plane: NDArray[Any], sigma: float) -> Plane:
    side = 2 * max(1, round(2.2 * sigma)) + 1
    return np.asarray(cv2.GaussianBlur(plane, (side, side), sigma), np.float32)


def shrunk(plane: Plane, factor: int) -> Plane:
    """Means of blocks of pixels. The last row and column are repeated to fill the last blocks."""
    if factor == 1:
        return plane
    below, right = (-side % factor for side in plane.shape)
    if below or right:
        plane = np.asarray(cv2.copyMakeBorder(plane, 0, below, 0, right, cv2.BORDER_REPLICATE))
    size = (plane.shape[1] // factor, plane.shape[0] // factor)
    return np.asarray(cv2.resize(plane, size, interpolation=cv2.INTER_AREA), np.float32)


def enlarged(
    small: NDArray[Any], factor: int, shape: tuple[int, ...], how: int = cv2.INTER_LINEAR
) -> NDArray[Any]:
    """The way back from `shrunk`."""
    if factor == 1:
        return small
    return cv2.resize(small, None, fx=factor, fy=factor, interpolation=how)[: shape[0], : shape[1]]


def enlarged_labels(labels: NDArray[np.int32], factor: int, inside: NDArray[Any]) -> NDArray[Any]:
    """Numbers for the pixels of `inside`, a large mask that may reach a little past the labels."""
    beside = cv2.dilate(labels.astype(np.float32), np.ones((3, 3), np.uint8)).astype(np.int32)
    wider = np.where(labels > 0, labels, beside)
    return np.asarray(enlarged(wider, factor, inside.shape, cv2.INTER_NEAREST) * inside)


def ground(plane: Plane, span: float) -> Plane:
    """The dark ground under bright things that are less than `span` pixels wide (an opening)."""
    factor = max(1, round(span / GROUND_STEPS))
    half = max(1, round(span / factor / 2))
    coarse = cv2.blur(shrunk(plane, factor), (3, 3))
    found = _opened(coarse, half)
    if min(coarse.shape) > 4 * half:
        # An opening flattens a slope that rises to the border, so that slope is taken out first.
        trend = np.pad(found[half:-half, half:-half], half, "reflect", reflect_type="odd")
        trend = cv2.blur(trend, (half | 1,) * 2)
        found = trend + _opened(coarse - trend, half)
    return enlarged(found, factor, plane.shape)


def _opened(plane: NDArray[Any], half: int) -> NDArray[Any]:
    opened = cv2.morphologyEx(plane, cv2.MORPH_OPEN, np.ones((2 * half + 1,) * 2, np.uint8))
    return cv2.blur(opened, (half | 1,) * 2)


def spread(values: NDArray[Any], share: float = 0.5) -> float:
    """The standard deviation of noise about zero, from the quietest `share` of some values.

    A mean is used because a median would be 0 on a coarsely quantised ground.
    """
    sizes = np.abs(values.ravel()[:: values.size // 20_000 * 2 + 1])
    count = max(1, int(share * sizes.size))
    return float(np.partition(sizes, count - 1)[:count].mean()) / (0.65 * share)


def pixel_noise(plane: NDArray[Any]) -> float:
    """The standard deviation of single pixels, from steps between neighbours in some rows."""
    rows = _finite(plane[:: max(1, plane.size // 20_000)])
    return spread(rows[:, 1:] - rows[:, :-1], 0.8) / 1.5 if rows.shape[1] > 1 else 0.0


def _finite(plane: NDArray[Any]) -> Plane:
    if plane.dtype.kind == "f":
        wide = plane.astype(np.promote_types(plane.dtype, np.float32), copy=False)
        plane = np.nan_to_num(wide.clip(-LARGEST, LARGEST))
    return plane.astype(np.float32)


def disc(radius: float) -> NDArray[Any]:
    """A round structuring element, at least 3×3."""
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * max(1, round(radius)) + 1,) * 2)


def filled(mask: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """A mask of 0 and 1 with all its holes filled."""
    framed = cv2.copyMakeBorder(mask, 1, 1, 1, 1, cv2.BORDER_CONSTANT, value=0)
    cv2.floodFill(framed, None, (0, 0), (2,))
    return (framed[1:-1, 1:-1] != 2).view(np.uint8)  # type: ignore[no-any-return]


def busiest_windows(pixels: NDArray[Any], side: int, count: int) -> list[NDArray[Any]]:
    """Views of the tiles of a plane, or of an image, in which the brightness varies most."""
    rows, columns = (
        np.linspace(0, max(0, length - side), -(-length // side)).astype(int)
        for length in pixels.shape[-2:]
    )
    tiles = [pixels[..., y : y + side, x : x + side] for y in rows for x in columns]
    return tiles if len(tiles) <= count else sorted(tiles, key=_variation, reverse=True)[:count]


def _variation(tile: NDArray[Any]) -> float:
    planes = [tile] if tile.ndim == 2 else tile
    return sum(float(cv2.meanStdDev(despeckled(plane[::4, ::4]))[1][0, 0]) for plane in planes)
