"""Features that compare the nucleus with the rest of its cell, or one channel with another."""

from functools import cache

import numpy as np

from celltally.imaging.features.geometry import Geometry
from celltally.imaging.features.intensity import Intensities
from celltally.imaging.features.kernels import Array
from celltally.imaging.features.regions import Columns, Compartments, Regions, ratio

FURTHEST_PARTNER = 5  # all pairs of up to six channels; beyond that, pairs grow linearly


@cache
def channel_pairs(channels: int) -> Array:
    pairs = [
        (first, second)
        for first in range(channels)
        for second in range(first + 1, min(channels, first + FURTHEST_PARTNER + 1))
    ]
    return np.array(pairs, np.intp).reshape(-1, 2)


def correlation_features(regions: Regions, intensities: Intensities) -> Columns:
    """(pairs, regions)."""
    scores, means = intensities.scores, intensities.columns["mean"]
    pairs = channel_pairs(len(scores))
    products = np.empty((len(pairs), len(regions)))
    for row, (first, second) in enumerate(pairs.tolist()):
        products[row] = np.add.reduceat(scores[first] * scores[second], regions.firsts)
    firsts, seconds = means.take(pairs.T, axis=0)
    return {"pearson": products / regions.areas, "contrast": contrast(firsts, seconds)}


def shape_ratios(parts: Compartments, geometry: Geometry, shape: Columns) -> Columns:
    """(cells,), and 0 where there is no nucleus."""
    (cell, nucleus, _), present = parts.index, parts.present[1]
    offsets = np.abs(geometry.centres[nucleus] - geometry.centres[cell])
    sizes = np.array([shape["area"], shape["max_feret"], shape["thickness"]])
    area, length, thickness = present * sizes.take(nucleus, axis=1) / sizes.take(cell, axis=1)
    return {
        "nuclear_area": area,
        "nuclear_length": length,
        "nuclear_thickness": thickness,
        "nuclear_offset": 2 * offsets / shape["equivalent_diameter"][cell],
    }


def nuclear_contrast(parts: Compartments, values: Array) -> Array:
    """(..., cells), from (..., regions)."""
    return contrast(values.take(parts.index[1], axis=-1), values.take(parts.index[2], axis=-1))


def contrast(first: Array, second: Array) -> Array:
    """From −1 to 1. It orders cells as the log ratio does, but allows zero and negative values."""
    return ratio(first - second, np.abs(first) + np.abs(second))
