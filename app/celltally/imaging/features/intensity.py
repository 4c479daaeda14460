"""The intensity view: how bright each compartment is, in stored units."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from celltally.imaging.features.kernels import Array, kernel
from celltally.imaging.features.regions import Columns, Compartments
from celltally.imaging.precision import within_float32

SHARES = np.array([[0.05], [0.5], [0.95]])
TOTALS = ("integrated", "net_integrated")  # these are 0 for an empty compartment


@dataclass(frozen=True, eq=False)
class Intensities:
    """The regions' pixels in all channels, and their distributions."""

    values: Array  # (channels, pixels)
    scores: Array  # the same, less the region's mean and over its sd; 0 in a flat region
    columns: Columns  # (channels, regions)

    @classmethod
    def of(cls, planes: Array, parts: Compartments) -> Self:
        """`planes` is (channels, height × width)."""
        regions, stored = parts.regions, _read(planes, parts.regions.positions)
        values = stored.astype(np.float64)
        scores, moments = np.empty_like(values), np.empty((4, len(planes), len(regions)))
        _standardise(regions.starts, values, scores, moments)
        low, median, high = _quantiles(stored, regions.starts.view(np.int64))
        columns = dict(zip(("mean", "sd", "skewness", "kurtosis"), moments, strict=True))
        columns |= {"p5": low, "median": median, "p95": high}
        above = moments[0] - _backgrounds(planes, parts, low)
        totals = (moments[0] * regions.areas, above * regions.areas)
        return cls(
            values, scores, {**columns, "net_mean": above, **dict(zip(TOTALS, totals, strict=True))}
        )


def _read(planes: Array, positions: Array) -> Array:
    """As floats, which NumPy sorts with vector instructions."""
    stored = within_float32(planes.take(positions, axis=1))
    return stored.astype(np.promote_types(stored.dtype, np.float32), copy=False)


def _backgrounds(planes: Array, parts: Compartments, darkest: Array) -> Array:
    """The median of the pixels in the cell's box that are in no cell, for each of its regions.

    A ring around the cell would be cut short in a tight crop, and so tell the image's size.
    """
    starts = parts.background_starts
    seen = (starts[1:] > starts[:-1]).nonzero()[0]
    levels = darkest.copy()
    stored = _read(planes, parts.background)
    levels[:, seen] = _quantiles(stored, np.concatenate([starts[seen], starts[-1:]]))[1]
    levels[:, parts.index[1:]] = levels[:, None, : len(starts) - 1]
    return levels


def _quantiles(values: Array, starts: Array) -> Array:
    """(3, channels, regions), interpolated as NumPy's are. Sorts `values` in place."""
    for start, end in pairwise(starts.tolist()):
        values[:, start:end].sort()
    ranks = SHARES * (starts[1:] - starts[:-1] - 1)
    part, whole = np.modf(ranks)
    below = starts[:-1] + whole.astype(np.int64)
    lower = values.take(below, axis=1).astype(np.float64)
    quantiles = lower + part * (values.take(below + 1, axis=1, mode="clip") - lower)
    return np.asarray(quantiles.swapaxes(0, 1))


@kernel
def _standardise(starts: Array, values: Array, scores: Array, moments: Array) -> None:
    for c in range(len(values)):
        for r in range(len(starts) - 1):
            first, last = starts[r], starts[r + 1]
            # Counting from one of the values keeps a flat region exactly flat.
            origin, count = values[c, first], last - first
            total = squares = cubes = fourths = 0.0
            for p in range(first, last):
                total += values[c, p] - origin
                squares += (values[c, p] - origin) * (values[c, p] - origin)
            shift = total / count
            variance = squares / count - shift * shift
            sd = np.sqrt(variance) if variance > 0 else 0.0
            scale = 1 / sd if sd else 0.0
            for p in range(first, last):
                score = scores[c, p] = (values[c, p] - origin - shift) * scale
                cubes += score * score * score
                fourths += score * score * score * score
            moments[0, c, r], moments[1, c, r] = origin + shift, sd
            moments[2, c, r], moments[3, c, r] = cubes / count, fourths / count
