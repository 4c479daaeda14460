"""A nucleus channel's light above its ground, at a scale where nuclei have a handy size."""

from dataclasses import dataclass
from math import ceil, hypot
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from celltally.imaging.segmentation.basins import Labels
from celltally.imaging.segmentation.planes import (
    Plane,
    blurred,
    despeckled,
    enlarged,
    enlarged_labels,
    ground,
    pixel_noise,
    shrunk,
    spread,
)

NARROWEST, WIDEST = 9, 32  # pixels; other nuclei are enlarged or reduced into this range
FINE, COARSE, GROUND_SPAN = 0.035, 0.15, 3.0  # in diameters
GRAIN_BLUR = 0.025  # diameters of further smoothing for the grainiest nuclei
SHOWS_FOCI = 18  # pixels; in a narrower nucleus, foci cannot be told from the nucleus itself
OPENING_LOSS = 6.0  # standard deviations of the noise
COARSE_STEPS = 10  # pixels to a diameter that are enough for the coarse plane


@dataclass(frozen=True, eq=False)
class Light:
    fine: Plane
    coarse: Plane  # with a nucleus's grain smoothed away, and `step` times smaller
    detail: Plane  # fine minus coarse
    step: int
    noise: float  # of the coarse plane
    diameter: float
    zoom: float  # of these planes, against the image


def light_of(plane: NDArray[Any], diameter: float, grain: float = 0) -> Light:
    noise = pixel_noise(plane) / (2.8 * hypot(COARSE * diameter, 0.9))  # after median and blur
    fine, zoom = _zoomed(despeckled(plane), diameter)
    diameter *= zoom
    fine = blurred(fine, (FINE + GRAIN_BLUR * grain) * diameter)
    rounding = 1e-6 * float(np.abs(fine[::8, ::8]).mean())
    fine -= ground(fine, GROUND_SPAN * diameter)
    step = max(1, round(diameter / COARSE_STEPS))
    small, sigma = shrunk(fine, step), COARSE * diameter / step
    coarse = blurred(small, sigma)
    detail = fine - enlarged(coarse, step, fine.shape)
    if diameter / zoom > SHOWS_FOCI:
        # Bright foci must not lift a nucleus's threshold above the rest of it.
        opened = cv2.morphologyEx(small, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8))
        coarse = np.minimum(coarse, blurred(opened, sigma) + OPENING_LOSS * noise)
    # Compression and resampling hide noise from single pixels, but not from the detail.
    noise = max(noise, 0.5 * spread(detail, 0.25), rounding)
    return Light(fine, coarse, detail, step, noise, diameter, zoom)


def at_image_scale(labels: Labels, zoom: float, shape: tuple[int, ...]) -> Labels:
    """Labels of a `Light`, with smooth edges on the image's own pixels."""
    if zoom >= 1:
        return np.ascontiguousarray(labels[:: int(zoom), :: int(zoom)])
    factor = round(1 / zoom)
    inside = enlarged(blurred((labels > 0).astype(np.float32), 0.6), factor, shape) > 0.5
    return enlarged_labels(labels, factor, inside)


def _zoomed(plane: Plane, diameter: float) -> tuple[Plane, float]:
    if diameter < NARROWEST:
        return enlarged(plane, 2, (2 * plane.shape[0], 2 * plane.shape[1]), cv2.INTER_CUBIC), 2
    factor = ceil(diameter / WIDEST)
    return shrunk(plane, factor), 1 / factor
