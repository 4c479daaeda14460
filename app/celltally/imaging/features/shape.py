"""The shape view: the paper's five binary features. All are 0 for an absent region."""

import numpy as np
from numpy.typing import NDArray

from celltally.imaging.features.hull import convex_areas
from celltally.imaging.features.regions import Columns, Regions, ratio


def shape_features(regions: Regions) -> Columns:
    top, left, bottom, right = regions.boxes.T
    return {
        "roundness": ratio(4 * np.pi * regions.areas, _perimeters(regions) ** 2),
        "eccentricity": _eccentricities(regions),
        "solidity": ratio(regions.areas, convex_areas(regions)),
        "extent": ratio(regions.areas, (bottom - top) * (right - left)),
        "equivalent_diameter": np.sqrt(4 / np.pi * regions.areas),
    }


def _perimeters(regions: Regions) -> NDArray[np.float64]:
    """Crofton's estimate, from how often lines in four directions enter the region.

    It depends less on rotation than the length of the pixel chain, and is never 0.
    """
    padded = np.pad(regions.labels, 1)
    width = padded.shape[1]
    above = regions.positions + np.repeat(2 * regions.rows + 1, regions.lengths)
    own = padded.take(above + width)
    falling, vertical, rising = (
        regions.sum_pixels(padded.take(above + step) != own) for step in (-1, 0, 1)
    )
    horizontal = regions.sum_runs(np.ones(len(regions.owners)))
    return np.asarray(np.pi / 4 * (horizontal + vertical + (falling + rising) / np.sqrt(2)))


def _eccentricities(regions: Regions) -> NDArray[np.float64]:
    """Of the ellipse with the same second moments: 0 for a circle, 1 for a line."""
    x, y = regions.centres[regions.owners].T
    dx, dy = (regions.lefts + regions.rights - 1) / 2 - x, regions.rows - y
    xx = regions.mean_runs(dx**2 + (regions.lengths**2 - 1) / 12)
    yy, xy = regions.mean_runs(dy**2), regions.mean_runs(dx * dy)
    gap = np.hypot(xx - yy, 2 * xy)  # between the two eigenvalues
    return np.sqrt(ratio(2 * gap, xx + yy + gap))
