"""Part touching cells at the necks between them."""

from functools import partial

import cv2
import numpy as np

from celltally.imaging.segmentation import basins
from celltally.imaging.segmentation.basins import COUNT, TOP, XX, XY, YY, Regions, X, Y
from celltally.imaging.segmentation.planes import blurred
from celltally.imaging.segmentation.stained.density import TINY, Array, Labels

SMALLEST_DIAMETER = 5.0
FRAGMENT = 0.2  # share of a typical area, below which a piece is no cell by itself
NECKS = (0.75, 0.98)  # widest neck, over the lesser width, that parts a small and a large pair


def pieces(mask: Array, dense: Array, diameter: float, splitting: float) -> tuple[Labels, Array]:
    """Numbered pieces of a mask, and their table, in which LIGHT is the sum of `dense`."""
    depth = cv2.distanceTransform(mask, cv2.DIST_L2, 5)
    depth = blurred(np.minimum(depth, max(mask.shape)), max(0.7, diameter / 40)) * mask
    labels, count = basins.climb(depth)
    regions = basins.describe(labels, count, depth, dense, dense)
    regions = basins.merge(regions, partial(_affinity, np.pi * diameter**2 / 4, splitting))
    return regions.owners.astype(np.int32).take(labels), regions.table


def _affinity(typical: float, splitting: float, regions: Regions) -> Array:
    """The more two pieces exceed one cell, the slighter the neck that parts them."""
    first, second = regions.table[regions.pairs.T]
    neck = regions.borders[:, TOP] / np.minimum(first[:, TOP], second[:, TOP])
    together = (first[:, COUNT] + second[:, COUNT]) / typical
    smaller = np.minimum(first[:, COUNT], second[:, COUNT]) / typical
    needed = np.interp(together, [0.9, 1.6], NECKS)
    needed = needed - np.interp(smaller, [FRAGMENT / 2, 2 * FRAGMENT], [0.25, 0])
    # A power alone would leave a need near 1 there, whatever the slider says.
    return np.asarray(neck - needed ** (3.0**-splitting) - 0.45 * min(splitting, 0) ** 3)


def fullness(table: Array) -> Array:
    """Each region's area over that of the ellipse with its moments: 1 for an ellipse, else less."""
    areas = np.maximum(table[:, COUNT], 1)
    x, y, xx, xy, yy = (table[:, column] / areas for column in (X, Y, XX, XY, YY))
    spreads = (xx - x**2 + 1 / 12) * (yy - y**2 + 1 / 12) - (xy - x * y) ** 2
    return np.asarray(areas / (4 * np.pi * np.sqrt(np.maximum(spreads, TINY))))


def typical_diameter(areas: Array) -> float:
    """Of the piece that holds the middle pixel, so that specks do not count."""
    ordered = np.sort(areas)
    middle = ordered[np.searchsorted(ordered.cumsum(), 0.45 * ordered.sum())]
    return max(SMALLEST_DIAMETER, 2 * float(np.sqrt(middle / np.pi)))


def kept(labels: Labels, table: Array, keep: Array) -> tuple[Labels, Array]:
    """Only some pieces, numbered from 1; row 0 stays the ground's."""
    numbers = (np.cumsum(keep) * keep).astype(np.int32)
    return numbers.take(labels), np.vstack([table[:1], table[keep]])
