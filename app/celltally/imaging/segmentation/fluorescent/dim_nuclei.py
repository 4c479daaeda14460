"""A second look for large, dim nuclei, which many small, bright ones hide.

The first look judges by the field's typical nucleus. Where that is condensed, as after a mitotic
block, flat nuclei pass for haze. But they hold as much DNA, and unlike haze they are oval.
"""

from dataclasses import replace
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from celltally.imaging.segmentation.basins import Labels
from celltally.imaging.segmentation.fluorescent.nuclei import (
    NOISE_MARGIN,
    Nuclei,
    Ruler,
    full_area,
    outline_nuclei,
)
from celltally.imaging.segmentation.planes import despeckled, disc, ground

# As multiples of the bright nuclei's width, light and total light:
WIDER, GLOW = 1.8, 0.2
FAINTEST, LEAST_TOTAL = 0.04, 0.15
FEWEST, LEAST_SHARE = 2, 0.05  # spare peaks that are worth the look, and for each bright nucleus
USUAL_MISFIT, WORST_MISFIT = 0.17, 0.25
LEAST_SHARPNESS = 0.06
MOST_COVERED = 0.15  # by bright nuclei; with more it is their glow, or their cell's body


def with_dim_nuclei(plane: NDArray[Any], bright: Nuclei, ruler: Ruler) -> Labels:
    """The labels of the `bright` ones, unchanged, followed by those of any dim ones."""
    if not bright.light:
        return bright.labels
    area = bright.looks.typical(bright.areas, full_area(bright.seen))
    width = 2 * (area / np.pi) ** 0.5
    floor = max(ruler.floor / 2, FAINTEST * bright.light, NOISE_MARGIN * bright.seen.noise)
    if _spare_peaks(bright, width, floor) < max(FEWEST, LEAST_SHARE * len(bright.areas)):
        return bright.labels
    ruler = replace(ruler, diameter=max(ruler.diameter, WIDER * width), floor=floor)
    taken = cv2.dilate((bright.labels > 0).view(np.uint8), disc(GLOW * width)) > 0
    dark = ground(despeckled(plane), 3 * ruler.diameter)
    dim = outline_nuclei(np.where(taken, dark, plane), ruler)
    kept = _are_nuclei(dim, taken, area, bright.light)
    numbers = np.append(0, kept * (len(bright.areas) + kept.cumsum())).astype(np.int32)
    return np.where(bright.labels > 0, bright.labels, numbers.take(dim.labels))


def _spare_peaks(bright: Nuclei, width: float, floor: float) -> int:
    """How many broad peaks lie in no nucleus. Most fields have none, and are spared the look."""
    light, scale = bright.seen.coarse, bright.seen.step / bright.seen.zoom
    wide, narrow = (
        np.ones((2 * max(1, round(reach * width / scale)) + 1,) * 2, np.uint8)
        for reach in (0.45, 0.3)
    )
    peaks = np.flatnonzero((light > floor) & (light == cv2.dilate(light, wide)))
    y, x = (scale * np.array(np.divmod(peaks, light.shape[1]))).astype(int)
    broad = cv2.erode(light, narrow).take(peaks) > np.maximum(0.4 * light.take(peaks), floor)
    return int(np.count_nonzero(broad & (bright.labels[y, x] == 0)))


def _are_nuclei(
    dim: Nuclei, taken: NDArray[np.bool_], area: float, light: float
) -> NDArray[np.bool_]:
    """None, unless most are good ovals: among many patches of haze, a few are oval by chance."""
    looks = dim.looks
    large = (dim.areas > area) & (dim.areas * looks.light > LEAST_TOTAL * area * light)
    if not large.any() or np.median(looks.misfit[large]) > USUAL_MISFIT:
        return np.zeros_like(large)
    covered = np.bincount(dim.labels[taken], minlength=len(large) + 1)[1:] / dim.areas
    oval = (looks.misfit < WORST_MISFIT) & (looks.sharpness > LEAST_SHARPNESS)
    return large & oval & (covered < MOST_COVERED)
