"""Measure the nuclei of a set, by outlining some until the ruler agrees with what it finds."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median
from typing import Any

import numpy as np
from numpy.typing import NDArray

from celltally.imaging.segmentation.fluorescent.nuclei import Nuclei, Ruler, outline_nuclei
from celltally.imaging.segmentation.planes import LARGEST, busiest_windows, despeckled
from celltally.imaging.segmentation.survey import object_sizes

UNKNOWN, SMALLEST = 20.0, 4.0  # diameters in pixels; the first is for a set with nothing in it
WINDOW_SIDE = 16  # diameters
ROUNDS, SETTLED = 4, 0.12
SECOND_LOOKS = (3, 6)  # times the first size, in case that was the size of specks in the nuclei
MORE_LIGHT = 1.25  # what the larger objects must hold to be preferred
SPECKS_IN_ONE = 60  # with more, the larger object is a tissue
NUCLEUS_IN_BODY = 0.08  # the least share of a cell's area that its one nucleus takes
LEAST_CLARITY = 10.0  # clumps of single photons have less


@dataclass(frozen=True)
class Reading:
    diameter: float
    density: float  # objects in a pixel
    light: float  # that well-shaped objects hold, for each pixel


def windows(images: Sequence[NDArray[Any]], diameter: float) -> list[NDArray[Any]]:
    side = min(max(384, round(WINDOW_SIDE * diameter)), max(1024, round(6 * diameter)))
    return [
        part for image in images for part in busiest_windows(image, side, 1 + (len(images) < 3))
    ]


def typical_diameter(planes: Sequence[NDArray[Any]], one_cell: bool) -> float:
    if one_cell:
        return _settle(planes, max(SMALLEST, median(min(p.shape) for p in planes) / 3)).diameter
    sizes = [found[0] for found in map(object_sizes, planes) if found]
    small = _settle(planes, median(sizes) if sizes else UNKNOWN)
    best = small
    for factor in SECOND_LOOKS if small.light else ():
        large = _settle(planes, factor * small.diameter, 1.5 * small.diameter, grain=1)
        if large.light > MORE_LIGHT * best.light and _holds_specks(large, small):
            best = large
    return best.diameter


def _holds_specks(large: Reading, small: Reading) -> bool:
    inside = small.density / large.density
    is_body = 0.7 < inside < 1.5 and (small.diameter / large.diameter) ** 2 > NUCLEUS_IN_BODY
    return inside < SPECKS_IN_ONE and not is_body


def _settle(
    planes: Sequence[NDArray[Any]], diameter: float, least: float = 0, grain: float = 0
) -> Reading:
    """A reading that falls below `least` is given up, and holds no light."""
    for _ in range(ROUNDS):
        reading = _read(windows(planes, diameter), diameter, grain)
        if reading.diameter < least:
            return Reading(reading.diameter, 0, 0)
        if abs(reading.diameter / diameter - 1) < SETTLED:
            break
        diameter = reading.diameter
    return reading


def _read(planes: Sequence[NDArray[Any]], diameter: float, grain: float) -> Reading:
    found = [outline_nuclei(plane, Ruler(diameter, grain=grain)) for plane in planes]
    whole = np.concatenate([~one.on_border for one in found])
    if not whole.any():
        return Reading(diameter, 0, 0)
    if np.median(np.concatenate([*map(_clarity, planes, found)])) < LEAST_CLARITY:
        return Reading(2 * diameter, 0, 0)
    areas = np.concatenate([one.areas for one in found])
    fit = whole * np.concatenate([np.exp(-((one.looks.misfit / 0.25) ** 2)) for one in found])
    light = np.concatenate([one.looks.light for one in found])
    # Weighing by width keeps debris from pulling the size down.
    area = np.quantile(areas, 0.5, weights=fit * np.sqrt(areas), method="inverted_cdf")
    pixels = sum(plane.size for plane in planes)
    width = max(SMALLEST, float(2 * np.sqrt(area / np.pi)))
    return Reading(width, areas.size / pixels, float(np.sum(fit * areas * light)) / pixels)


def _clarity(plane: NDArray[Any], nuclei: Nuclei) -> NDArray[Any]:
    """Each object's light over the noise in it: a confocal's ground is black, and shows none."""
    inside, bins = nuclei.labels > 0, len(nuclei.areas) + 1
    errors = np.abs(np.nan_to_num(plane[inside].astype(float)) - despeckled(plane)[inside])
    noise = np.bincount(nuclei.labels[inside], errors.clip(0, LARGEST), bins)[1:] / nuclei.areas
    return np.asarray(nuclei.looks.light * np.sqrt(nuclei.areas) / np.maximum(noise, 1e-30))
