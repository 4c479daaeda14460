"""Measures of a region's outermost pixels: widths, dents, spikes and waves."""

import numpy as np

from celltally.imaging.features.curvature import curvature_features
from celltally.imaging.features.depth import PIXEL
from celltally.imaging.features.geometry import Geometry
from celltally.imaging.features.hull import convex_areas
from celltally.imaging.features.kernels import Array, kernel
from celltally.imaging.features.regions import Columns, ratio

DIRECTIONS = 32
ANGLES = np.arange(DIRECTIONS) * 2 * np.pi / DIRECTIONS
COSINES, SINES = np.cos(ANGLES), np.sin(ANGLES)
EVENLY = np.full(DIRECTIONS // 2, 2 / DIRECTIONS)
HARMONICS = 16
WAVES = {"waves_2": 1, "waves_3": 2, "waves_4": 3, "waves_5_7": 4, "waves_8_16": 7}  # first column


def contour_features(geometry: Geometry) -> Columns:
    regions = geometry.regions
    edge = (geometry.depths == PIXEL).nonzero()[0]
    starts = edge.searchsorted(regions.starts.view(np.int64))
    counts = starts[1:] - starts[:-1]
    offsets = regions.columns[edge] + 1j * regions.rows[edge] - geometry.centres.repeat(counts)
    return {
        "solidity": regions.areas / convex_areas(regions, starts, edge),
        **_calipers(geometry, offsets, starts, counts),
        **_radii(offsets, starts, counts),
        **curvature_features(regions, starts, edge),
    }


def _calipers(geometry: Geometry, offsets: Array, starts: Array, counts: Array) -> Columns:
    reach, dents = np.zeros((len(counts), DIRECTIONS)), np.zeros(len(counts))
    _reach(starts, offsets, reach, dents)
    widths = reach[:, : DIRECTIONS // 2] + reach[:, DIRECTIONS // 2 :] + 1
    longest, narrowest, mean = widths.max(axis=1), widths.min(axis=1), widths.dot(EVENLY)
    return {
        "max_feret": longest,
        "min_feret": narrowest,
        "feret_ratio": narrowest / longest,
        "convexity": np.pi * mean / geometry.perimeters,
        "deepest_dent": dents / mean,
    }


def _radii(offsets: Array, starts: Array, counts: Array) -> Columns:
    """How the distance from the centre varies along the edge, relative to its mean."""
    firsts, radii = starts[:-1], np.abs(offsets)
    means = (np.add.reduceat(radii, firsts) / counts).repeat(counts)
    bumps = ratio(radii - means, means)
    spectrum = np.zeros((len(counts), HARMONICS), np.complex128)
    _transform(starts, offsets / (radii + 1e-9), bumps, spectrum)
    power = np.add.reduceat(np.abs(spectrum) ** 2, list(WAVES.values()), axis=1)
    return {
        "radius_variation": np.sqrt(np.add.reduceat(bumps**2, firsts) / counts),
        "longest_radius": 1 + np.maximum.reduceat(bumps, firsts),
        "shortest_radius": 1 + np.minimum.reduceat(bumps, firsts),
        **dict(zip(WAVES, 2 * np.sqrt(power.T) / counts, strict=True)),
    }


@kernel
def _reach(starts: Array, offsets: Array, reach: Array, dents: Array) -> None:
    """How far each region reaches in each direction, and the widest gap to the nearest jaw."""
    for r in range(len(reach)):
        for p in range(starts[r], starts[r + 1]):
            x, y = offsets[p].real, offsets[p].imag
            for k in range(DIRECTIONS):
                along, furthest = x * COSINES[k] + y * SINES[k], reach[r, k]
                reach[r, k] = along if along > furthest else furthest
        for p in range(starts[r], starts[r + 1]):
            x, y, dent = offsets[p].real, offsets[p].imag, np.inf
            for k in range(DIRECTIONS):
                gap = reach[r, k] - (x * COSINES[k] + y * SINES[k])
                dent = gap if gap < dent else dent
            dents[r] = dent if dent > dents[r] else dents[r]


@kernel
def _transform(starts: Array, directions: Array, bumps: Array, spectrum: Array) -> None:
    """Fourier coefficients 1 to HARMONICS of the bumps, by their angle around the centre."""
    for r in range(len(spectrum)):
        for p in range(starts[r], starts[r + 1]):
            term = bumps[p] * directions[p]
            for k in range(spectrum.shape[1]):
                spectrum[r, k] += term
                term *= directions[p]
