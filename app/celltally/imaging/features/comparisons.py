"""Features that compare the nucleus with the rest of its cell, or one channel with another."""

from functools import cache

import numpy as np

from celltally.imaging.features.geometry import Geometry
from celltally.imaging.features.intensity import Intensities
from celltally.imaging.features.kernels import Array
from celltally.imaging.features.regions import Columns, Compartments, Regions, ratio

FURTHEST_PARTNER = 5  # all pairs of up to six channels; beyond that, pairs grow linearly


@cache
def channel_pairs(channels: int) -> tuple[tuple[int, int], ...]:
    return tuple(
        (first, second)
        for first in range(channels)
        for second in range(first + 1, min(channels, first + FURTHEST_PARTNER + 1))
    )


def correlation_features(regions: Regions, intensities: Intensities) -> Columns:
    """(pairs, regions)."""
    scores, means = intensities.scores, intensities.columns["mean"]
    pairs = channel_pairs(len(scores))
    pearson, colour = np.empty((2, len(pairs), len(regions)))
    for row, (first, second) in enumerate(pairs):
        pearson[row] = regions.means(scores[first] * scores[second])
        colour[row] = contrast(means[first], means[second])
    return {"pearson": pearson, "contrast": colour}


def shape_ratios(parts: Compartments, geometry: Geometry, shape: Columns) -> Columns:
    """(cells,), and 0 where there is no nucleus."""
    (cell, nucleus, _), present = parts.index, parts.present[1]
    offsets = np.abs(geometry.centres[nucleus] - geometry.centres[cell])
    return {
        "nuclear_area": present * shape["area"][nucleus] / shape["area"][cell],
        "nuclear_length": present * shape["max_feret"][nucleus] / shape["max_feret"][cell],
        "nuclear_thickness": present * shape["thickness"][nucleus] / shape["thickness"][cell],
        "nuclear_offset": 2 * offsets / shape["equivalent_diameter"][cell],
    }


def nuclear_contrast(parts: Compartments, values: Array) -> Array:
    """(channels, cells), from (channels, regions)."""
    return contrast(values[:, parts.index[1]], values[:, parts.index[2]])


def contrast(first: Array, second: Array) -> Array:
    """From −1 to 1. It orders cells as the log ratio does, but allows zero and negative values."""
    return ratio(first - second, np.abs(first) + np.abs(second))
