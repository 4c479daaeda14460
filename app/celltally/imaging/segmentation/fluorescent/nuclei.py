"""Outline bright nuclei: threshold each at its own level, cut too finely, join, and sift."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from celltally.imaging.segmentation.basins import (
    COUNT,
    TOP,
    Labels,
    Regions,
    Table,
    climb,
    describe,
    merge,
)
from celltally.imaging.segmentation.fluorescent import cues
from celltally.imaging.segmentation.fluorescent.cues import Looks
from celltally.imaging.segmentation.fluorescent.light import Light, at_image_scale, light_of
from celltally.imaging.segmentation.planes import Plane, blurred, enlarged, filled

EDGE_LEVEL = 0.38  # of a nucleus's own peak
SHALLOW_DIP = 0.85  # peaks are one if the pass between them is above this share of the higher
FAINTEST = 0.2  # of the field's usual light
NOISE_MARGIN = 8.0  # standard deviations, of which the ground's low bias takes about three
LIGHT_WEIGHT = 0.2  # diameters of height for each multiple of the edge's level
HEIGHT_BLUR = 0.04  # diameters
CROWD = 1.2  # diameters from the ground, which no pixel of one nucleus is
SMALLEST_SHARE, SMALLEST_AREA = 0.05, 5  # of the typical area, and in pixels
LEAST_SHARPNESS = 0.025  # what is left of uneven light has less
CONDENSED = 1.3  # times the typical light: a mitotic or dying nucleus, kept whatever its shape
CAUTION = 0.5  # log odds: neighbours get many chances to be joined, and none to be parted again
GRAIN_ODDS = 1.0  # in speckled nuclei a dip in brightness proves less
SLIDER_ODDS = 4.0  # log odds at the end of a slider


@dataclass(frozen=True)
class Ruler:
    diameter: float
    level: float = EDGE_LEVEL
    floor: float = 0.0  # the least light of a nucleus, in stored units
    sensitivity: float = 0.0
    splitting: float = 0.0
    grain: float = 0.0  # from 0, smooth nuclei, to 1, coarsely speckled ones


@dataclass(frozen=True, eq=False)
class Nuclei:
    """A label image, and arrays that follow its numbers from 1."""

    labels: Labels
    areas: Table  # in the image's pixels
    centres: Table  # (2, n): y, x
    on_border: NDArray[np.bool_]
    looks: Looks  # at the working scale
    light: float  # of a typical one; 0 if there are none
    seen: Light  # what they were found in


def outline_nuclei(plane: NDArray[Any], ruler: Ruler) -> Nuclei:
    light = light_of(plane, ruler.diameter, ruler.grain)
    basins, pieces = cut(light, ruler)
    objects = join(pieces, light, ruler)
    kept = _sift(objects.table, light, ruler)
    numbers = np.zeros(len(objects.table), np.int32)
    numbers[kept] = np.arange(1, len(kept) + 1)
    labels = at_image_scale(numbers[objects.owners].take(basins), light.zoom, plane.shape)
    looks = Looks.of(objects.table[kept])
    typical = looks.typical(looks.light, full_area(light)) if kept.size else 0.0
    areas, centres = looks.area / light.zoom**2, (looks.centres + 0.5) / light.zoom - 0.5
    return Nuclei(labels, areas, centres, looks.on_border(basins.shape), looks, typical, light)


def full_area(light: Light) -> float:
    return np.pi * light.diameter**2 / 4


def cut(light: Light, ruler: Ruler) -> tuple[Labels, Regions]:
    """Pieces that part at every neck and at every clear dip in brightness."""
    height = light.fine * enlarged(
        _gains(light, ruler), light.step, light.fine.shape, cv2.INTER_NEAREST
    )
    mask, depth = _solid((height > 1).view(np.uint8), light.diameter)
    np.clip(height, 1, 3, out=height)
    cv2.scaleAdd(height, LIGHT_WEIGHT * light.diameter, depth, dst=height)
    height = blurred(height, HEIGHT_BLUR * light.diameter)
    height *= mask
    basins, count = climb(height)
    return basins, describe(basins, count, depth, light.fine, light.detail)


def _solid(lit: NDArray[np.uint8], diameter: float) -> tuple[NDArray[np.uint8], Plane]:
    """The mask with its holes filled, and its depth.

    Where that gives something far wider than any nucleus, the holes were the gaps in a crowd.
    """
    mask = filled(lit)
    depth = _depth(mask)
    if depth.max() <= CROWD * diameter:
        return mask, depth
    crowd = _depth((depth <= CROWD * diameter).view(np.uint8)) < CROWD * diameter
    mask = np.where(crowd, lit, mask)
    return mask, _depth(mask)


def _depth(mask: NDArray[np.uint8]) -> Plane:
    return np.asarray(cv2.distanceTransform(mask, cv2.DIST_L2, 5), np.float32)


def join(pieces: Regions, light: Light, ruler: Ruler) -> Regions:
    def affinity(regions: Regions) -> Table:
        found = cues.joining_cues(regions, full_area(light))
        odds = cues.odds(found, cues.JOINING) + SLIDER_ODDS * cues.make_one_oval(found)
        return odds - CAUTION + GRAIN_ODDS * ruler.grain - SLIDER_ODDS * ruler.splitting

    return merge(pieces, affinity)


def candidates(table: Table, light: Light) -> NDArray[np.intp]:
    least = max(SMALLEST_SHARE * full_area(light), SMALLEST_AREA * light.zoom**2)
    return np.flatnonzero(table[:, COUNT] >= least)


def _gains(light: Light, ruler: Ruler) -> Plane:
    """One over the threshold around each peak, so that bright nuclei do not hide dim ones."""
    faintest = 2**-ruler.sensitivity * max(FAINTEST * _usual_light(light.coarse), ruler.floor)
    faintest = max(faintest, NOISE_MARGIN * 1.3**-ruler.sensitivity * light.noise, 1e-20)
    height = light.coarse * (light.coarse > faintest / 2)
    basins, count = climb(height)
    peaks = merge(describe(basins, count, height, height, height), _shallowness)
    tops = peaks.table[peaks.owners, TOP]
    gains = (tops > faintest) / (ruler.level * np.maximum(tops, faintest))
    return np.asarray(gains, np.float32).take(basins)


def _shallowness(regions: Regions) -> Table:
    higher = regions.table[regions.pairs, TOP].max(axis=1)
    return np.asarray(regions.borders[:, TOP] / higher - SHALLOW_DIP)


def _usual_light(plane: Plane) -> float:
    """The median of Otsu's brighter class, on a root scale that tames the brightest."""
    roots = np.sqrt(np.maximum(np.sort(plane.ravel()[:: plane.size // 50_000 * 2 + 1]), 0))
    sums, below = roots.cumsum(dtype=np.float64), np.arange(1, roots.size + 1)
    between = (sums - below * sums[-1] / roots.size) ** 2 / (below * (roots.size + 1.0 - below))
    return float(roots[(np.argmax(between) + roots.size) // 2]) ** 2


def _sift(table: Table, light: Light, ruler: Ruler) -> NDArray[np.intp]:
    """The rows that are nuclei."""
    rows = candidates(table, light)
    if rows.size == 0:
        return rows
    looks, area = Looks.of(table[rows]), full_area(light)
    odds = cues.odds(cues.keeping_cues(looks, area, light.fine.shape), cues.KEEPING)
    condensed = (looks.light > CONDENSED * looks.typical(looks.light, area)) & (looks.area < area)
    likely = condensed | (odds + SLIDER_ODDS * ruler.sensitivity > 0)
    return rows[likely & (looks.sharpness > LEAST_SHARPNESS)]
