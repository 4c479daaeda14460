"""The segmentation of He, Huang, Metaxas and Ying, section 2, for bright cells on a dark ground.

A high threshold and connected components give the nuclei, a low threshold gives the cell regions,
and all nuclei grow at once inside those regions. The paper does not say how it chose its
thresholds; `estimate_thresholds` is our way.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from celltally.errors import InputError
from celltally.imaging.growth import grow
from celltally.imaging.levels import Levels, estimate_levels
from celltally.imaging.outlines import Outlines
from celltally.imaging.segmentation.planes import despeckled

SMALLEST_NUCLEUS = 9  # pixels
SMALLEST_SHARE = 0.2  # of the median nucleus's area
NUCLEATED_SHARE = 0.75  # fewer nuclei than this for each region, and the regions are dim nuclei
# Where other channels show the bodies, the nucleus channel's faintest light is only haze.
HAZE_SHARE = 0.25  # of the way from its low threshold to its high one
SURROUNDINGS = np.ones((7, 7), np.uint8)


@dataclass(frozen=True)
class PaperThresholds:
    """Thresholds in stored units. `low` has one for each channel; None leaves that channel out."""

    nucleus_channel: int
    high: float
    low: tuple[float | None, ...]
    min_area: int

    def __post_init__(self) -> None:
        object.__setattr__(self, "low", tuple(self.low))  # JSON gives a list back


def estimate_thresholds(sample: Sequence[NDArray[Any]], nucleus_channel: int) -> PaperThresholds:
    """One set of thresholds for (C, H, W) images that belong together."""
    channels = _split_channels(sample, nucleus_channel)
    planes = channels.pop(nucleus_channel)
    levels = estimate_levels(planes)
    high, min_area = _nucleus_rule(planes, levels)
    nuclei = [despeckled(plane) > high for plane in planes]
    low = [_body_threshold(channel, nuclei) for channel in channels]
    haze = HAZE_SHARE * (high - levels.low) if any(value is not None for value in low) else 0
    low.insert(nucleus_channel, levels.low + haze)
    return PaperThresholds(nucleus_channel, high, tuple(low), min_area)


def segment(pixels: NDArray[Any], thresholds: PaperThresholds) -> Outlines:
    """The cells of one (C, H, W) image, numbered from 1."""
    if len(pixels) != len(thresholds.low):
        raise InputError(
            f"The image has {len(pixels)} channels, "
            f"but the thresholds were estimated for {len(thresholds.low)}."
        )
    bright = despeckled(pixels[thresholds.nucleus_channel]) > thresholds.high
    nuclei = _nuclei(bright, thresholds.min_area)
    return Outlines(grow(nuclei, cell_regions(pixels, thresholds)), nuclei)


def cell_regions(pixels: NDArray[Any], thresholds: PaperThresholds) -> NDArray[np.bool_]:
    regions = np.zeros(pixels.shape[1:], bool)
    for plane, low in zip(pixels, thresholds.low, strict=True):
        if low is not None:
            regions |= despeckled(plane) > low
    return regions


def _split_channels(
    sample: Sequence[NDArray[Any]], nucleus_channel: int
) -> list[Sequence[NDArray[Any]]]:
    counts = {len(pixels) for pixels in sample}
    if len(counts) != 1:
        raise InputError("Thresholds need one or more images with the same number of channels.")
    if not 0 <= nucleus_channel < (count := counts.pop()):
        raise InputError(f"There is no channel {nucleus_channel + 1}: the images have {count}.")
    return list(zip(*sample, strict=True))


def _components(mask: NDArray[np.bool_]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The label image, and the areas of its numbers from 1 up."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    return labels, stats[1:, cv2.CC_STAT_AREA]


def _nuclei(bright: NDArray[np.bool_], min_area: int) -> NDArray[np.int32]:
    labels, areas = _components(bright)
    kept = np.concatenate([[False], areas >= min_area])
    numbers: NDArray[np.int32] = kept.cumsum(dtype=np.int32) * kept
    return numbers.take(labels)


def _areas(planes: Sequence[NDArray[Any]], threshold: float) -> NDArray[Any]:
    areas = np.concatenate([_components(despeckled(plane) > threshold)[1] for plane in planes])
    return areas[areas >= SMALLEST_NUCLEUS]


def _min_area(areas: NDArray[Any]) -> int:
    return max(SMALLEST_NUCLEUS, int(SMALLEST_SHARE * np.median(areas)) if areas.size else 0)


def _nucleus_rule(planes: Sequence[NDArray[Any]], levels: Levels) -> tuple[float, int]:
    """The high threshold and the least area.

    Under a pure DNA stain the middle class is dim nuclei, not bodies. It shows in regions that
    have nothing brighter inside, and then the low threshold has to serve as the high one too.
    """
    nuclei, regions = _areas(planes, levels.high), _areas(planes, levels.low)
    least = _min_area(nuclei)
    if np.sum(nuclei >= least) >= NUCLEATED_SHARE * np.sum(regions >= _min_area(regions)):
        return levels.high, least
    return levels.low, _min_area(regions)


def _body_threshold(
    planes: Sequence[NDArray[Any]], nuclei: Sequence[NDArray[np.bool_]]
) -> float | None:
    """A channel's low threshold, if it lights up around nuclei; brightfield, say, does not."""
    low = estimate_levels(planes).low
    lit, total = np.zeros(2), np.zeros(2)
    for plane, mask in zip(planes, nuclei, strict=True):
        near = cv2.dilate(mask.view(np.uint8), SURROUNDINGS) > 0
        bright = despeckled(plane) > low
        lit += np.count_nonzero(bright & near), np.count_nonzero(bright & ~near)
        total += np.count_nonzero(near), np.count_nonzero(~near)
    near_share, far_share = lit / total.clip(1)
    return low if near_share > far_share else None
