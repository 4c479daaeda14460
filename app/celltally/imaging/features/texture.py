"""The texture view. It compares a pixel only with others of its own compartment."""

import numpy as np

from celltally.imaging.features.depth import FORWARD, NEIGHBOURS
from celltally.imaging.features.intensity import Intensities
from celltally.imaging.features.kernels import Array, kernel
from celltally.imaging.features.regions import MARGIN, Columns, Regions, ratio

LEVELS = 8
DISTANCES = (1, MARGIN)
SCALES = (1, 2, MARGIN)
PAIR_MOVES = np.multiply.outer(DISTANCES, FORWARD[:4])
BLUR_MOVES = np.multiply.outer(SCALES, NEIGHBOURS)
_I, _J = np.indices((LEVELS, LEVELS)).reshape(2, -1)
PAIR_TERMS = np.array([_I**0, _I, _I * _I, _I * _J, 1 / (1 + (_I - _J) ** 2)])


def texture_features(regions: Regions, intensities: Intensities) -> Columns:
    return {**_cooccurrence(regions, intensities), **_granularity(regions, intensities)}


def _cooccurrence(regions: Regions, intensities: Intensities) -> Columns:
    """Haralick's measures, of one matrix for all four directions."""
    low, high = intensities.columns["p5"].copy(), intensities.columns["p95"].copy()
    counts = np.zeros((len(DISTANCES), *low.shape, LEVELS + 1, LEVELS + 1), np.int32)
    sheet, steps = regions.sheet(np.uint8), regions.steps(PAIR_MOVES)
    _count_pairs(
        regions.starts, regions.places, intensities.values, low, high, steps, sheet, counts
    )
    inside = counts[..., 1:, 1:]
    pairs = (inside + inside.swapaxes(-1, -2)).reshape(-1, LEVELS**2).astype(np.float64)
    sums = PAIR_TERMS.dot(pairs.T)
    totals = np.maximum(sums[0], 1)
    mean, square, product, homogeneity = sums[1:] / totals
    near, far = ratio(product - mean**2, square - mean**2).reshape(-1, *low.shape)
    pairs, totals = pairs[: low.size], totals[: low.size]
    entropy = np.log(totals) - np.vecdot(pairs, np.log(np.maximum(pairs, 1))) / totals
    return {
        "correlation_1": near,
        "correlation_4": far,
        "homogeneity": homogeneity[: low.size].reshape(low.shape),
        "entropy": entropy.reshape(low.shape),
    }


def _granularity(regions: Regions, intensities: Intensities) -> Columns:
    """The detail that each of a series of ever wider blurs removes (the à trous transform)."""
    smooth = intensities.scores.copy()
    sums = np.empty((2, len(SCALES), len(smooth), len(regions)))
    sheet, steps = regions.sheet(np.complex128), regions.steps(BLUR_MOVES)
    _blur(regions.starts, regions.places, smooth, steps, sheet, sums)
    squares, cubes = sums / regions.areas
    grain = np.sqrt(squares)
    spots = cubes[1] / (grain[1] * squares[1] + 1e-6)
    return {**{f"grain_{s}": each for s, each in zip(SCALES, grain, strict=True)}, "spots": spots}


@kernel
def _count_pairs(
    starts: Array,
    places: Array,
    values: Array,
    low: Array,
    high: Array,
    steps: Array,
    sheet: Array,
    counts: Array,
) -> None:
    """Levels count from 1, so that pairs that leave the region fall in column 0."""
    for c in range(len(values)):
        for r in range(len(starts) - 1):
            floor, span = low[c, r], high[c, r] - low[c, r]
            for p in range(starts[r], starts[r + 1]):
                level = (values[c, p] - floor) * LEVELS / span if span else 0.0
                sheet[places[p]] = LEVELS if level >= LEVELS else 1 + level if level > 0 else 1
            for d in range(len(steps)):
                for p in range(starts[r], starts[r + 1]):
                    place = places[p]
                    own = sheet[place]
                    for k in range(4):
                        counts[d, c, r, own, sheet[place + steps[d, k]]] += 1
            for p in range(starts[r], starts[r + 1]):
                sheet[places[p]] = 0


@kernel
def _blur(
    starts: Array, places: Array, smooth: Array, steps: Array, sheet: Array, sums: Array
) -> None:
    """The sheet's imaginary part is 1 inside the region, so one sum also counts its terms."""
    for r in range(len(starts) - 1):
        for c in range(len(smooth)):
            for s in range(len(steps)):
                for p in range(starts[r], starts[r + 1]):
                    sheet[places[p]] = complex(smooth[c, p], 1.0)
                squares = cubes = 0.0
                for p in range(starts[r], starts[r + 1]):
                    total = complex(2 * smooth[c, p], 2.0)
                    for k in range(8):
                        total += sheet[places[p] + steps[s, k]]
                    mean = total.real / total.imag
                    detail, smooth[c, p] = smooth[c, p] - mean, mean
                    squares += detail * detail
                    cubes += detail * detail * detail
                sums[0, s, c, r], sums[1, s, c, r] = squares, cubes
        for p in range(starts[r], starts[r + 1]):
            sheet[places[p]] = 0
