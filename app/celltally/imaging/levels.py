"""The grey levels that part background, cell bodies and nuclei in one channel."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from celltally.imaging.precision import within_float32
from celltally.imaging.segmentation.planes import despeckled

SAMPLED_PIXELS = 2_000_000
BINS = 256
NOISE_MARGIN = 4.0  # standard deviations above the background that count as signal
EDGE_MARGIN = 6.0  # standard deviations of change within the window below that make an edge
EDGE_WINDOW = np.ones((9, 9), np.uint8)
DISTINCT = 1.5  # nuclei are at least this many times as bright as bodies, over the background


@dataclass(frozen=True)
class Levels:
    """Thresholds in stored units. They are equal if the channel has only one kind of signal."""

    low: float
    high: float


def estimate_levels(planes: Sequence[NDArray[Any]]) -> Levels:
    """Otsu's thresholds for three classes over all planes, held above the camera's noise."""
    values, residuals = _sample(planes)
    darkest = float(np.percentile(values, 1))
    # On a linear scale the spread of the brightest class would decide both thresholds.
    lower, upper = (darkest + root**2 for root in _otsu(np.sqrt((values - darkest).clip(0))))
    dark = values <= lower
    background, noise = float(np.median(values[dark])), _noise(residuals[dark])
    if not any(_has_edges(plane, noise) for plane in planes):
        ceiling = float(values.max()) + NOISE_MARGIN * noise
        return Levels(ceiling, ceiling)
    low = max(lower, background + NOISE_MARGIN * noise)
    if _are_distinct(values[values > low] - background, upper - background):
        return Levels(low, upper)
    # If the lower cut fell within the noise, the upper one is the edge of the only signal.
    single = max(low, upper) if low > lower else low
    return Levels(single, single)


def _sample(planes: Sequence[NDArray[Any]]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Despeckled values, and what despeckling took from each."""
    step = 1 + 2 * (sum(plane.size for plane in planes) // SAMPLED_PIXELS)
    smooth = np.concatenate([despeckled(plane).flat[::step] for plane in planes], dtype=np.float64)
    raw = np.concatenate([within_float32(plane.flat[::step]) for plane in planes])
    return smooth, raw - smooth


def _noise(residuals: NDArray[np.float64]) -> float:
    """A trimmed standard deviation. A median would be 0 on a coarsely quantised background."""
    sizes = np.abs(residuals)
    return float(np.sqrt(np.mean(sizes[sizes <= np.percentile(sizes, 99)] ** 2)))


def _has_edges(plane: NDArray[Any], noise: float) -> bool:
    """Cells have edges; the bright middle of an unevenly lit, empty field has none."""
    change = cv2.morphologyEx(despeckled(plane), cv2.MORPH_GRADIENT, EDGE_WINDOW)
    return float(change.max()) > EDGE_MARGIN * noise


def _are_distinct(signal: NDArray[np.float64], cut: float) -> bool:
    below, above = signal[signal <= cut], signal[signal > cut]
    return bool(below.size and above.size and above.mean() > DISTINCT * below.mean())


def _otsu(values: NDArray[np.float64]) -> tuple[float, float]:
    """The two cuts with the most variance between the three classes; a class may be empty."""
    counts, edges = np.histogram(values, BINS, range=(0, float(values.max()) or 1))
    sizes, sums = counts.cumsum(), (counts * np.arange(BINS)).cumsum()
    first, second = np.triu_indices(BINS - 1)
    n1, s1, n2, s2 = sizes[first], sums[first], sizes[second], sums[second]
    classes = [(n1, s1), (n2 - n1, s2 - s1), (sizes[-1] - n2, sums[-1] - s2)]
    best = np.argmax(np.sum([s.astype(float) ** 2 / n.clip(1) for n, s in classes], axis=0))
    return float(edges[first[best] + 1]), float(edges[second[best] + 1])
