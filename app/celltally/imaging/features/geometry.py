"""What the shape and radial views both need: centres, depths, rings and moments."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from celltally.imaging.features.depth import PIXEL, depths_and_perimeters
from celltally.imaging.features.kernels import Array, kernel
from celltally.imaging.features.regions import Regions

RINGS = 4


@dataclass(frozen=True, eq=False)
class Geometry:
    regions: Regions
    centres: Array  # x + iy, from the corner of the cell's box
    depths: Array  # of each pixel, times PIXEL
    deepest: Array
    perimeters: Array
    moments: Array  # ring_moments of the regions themselves, without the channel axis

    @classmethod
    def of(cls, regions: Regions) -> Self:
        centres = regions.means(regions.columns) + 1j * regions.means(regions.rows)
        depths, perimeters = depths_and_perimeters(regions)
        deepest = np.maximum.reduceat(depths, regions.firsts)
        moments = _ring_moments(regions, centres, depths, deepest, np.ones((1, len(depths))))
        return cls(regions, centres, depths, deepest, perimeters, moments[:, :, 0])

    def ring_moments(self, weights: Array) -> Array:
        """(6, RINGS, channels, regions): sums of w, wu, wu², w|u|², wu³ and wu|u|².

        w is a pixel's weight and u its complex offset from the centre. Ring 0 is the outermost.
        """
        return _ring_moments(self.regions, self.centres, self.depths, self.deepest, weights)


def _ring_moments(
    regions: Regions, centres: Array, depths: Array, deepest: Array, weights: Array
) -> Array:
    sums = np.zeros((len(weights), len(regions), RINGS, 12))
    offsets = (regions.columns, regions.rows, centres)
    _add_moments(regions.starts, *offsets, depths, deepest, weights, sums)
    return sums.view(np.complex128).transpose(3, 2, 0, 1).copy()


@kernel
def _add_moments(
    starts: Array,
    columns: Array,
    rows: Array,
    centres: Array,
    depths: Array,
    deepest: Array,
    weights: Array,
    sums: Array,
) -> None:
    for r in range(len(deepest)):
        scale = RINGS / (deepest[r] - PIXEL + 1)
        for p in range(starts[r], starts[r + 1]):
            ring = np.uint64((depths[p] - PIXEL) * scale)
            x, y = columns[p] - centres[r].real, rows[p] - centres[r].imag
            real, imaginary, square = x * x - y * y, 2 * x * y, x * x + y * y
            cube = (real * x - imaginary * y, real * y + imaginary * x)
            terms = (1.0, 0.0, x, y, real, imaginary, square, 0.0, *cube, x * square, y * square)
            for c in range(len(weights)):
                weight = weights[c, p]
                for k in range(12):
                    sums[c, r, ring, k] += weight * terms[k]
