"""The four-parameter logistic curve of a share against the dose, and its EC50.

Given the midpoint and the slope, the two plateaus are a straight-line fit. So a grid over those two
finds the best curve with no first guess, and is the midpoint's profile likelihood as well.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from celltally.statistics.proportions import Z

Floats = NDArray[np.float64]

FEWEST_DOSES = 5  # the control counts as one
SLOPES = np.geomspace(0.4, 10, 32)
MIDPOINTS = 80
BEYOND = np.log(10)  # how far outside the tested doses a midpoint is looked for
FARTHEST = np.log(1e6)  # an interval this wide says nothing, and a wider one could overflow
PLATEAU = 0.15  # the first and the last dose must come this near to the curve's ends
SHOULDER = 0.25  # and the last but one this near: one dose alone shows no plateau
EXPLAINED = 0.8  # of the variation between the doses


class NoCurveError(Exception):
    """The data do not support an EC50. The message says why."""


@dataclass(frozen=True)
class Curve:
    ec50: float
    low: float  # its 95% interval
    high: float
    slope: float  # Hill's; above zero, whether the curve rises or falls
    start: float  # the share with no dose
    end: float  # the share that high doses approach

    def at(self, doses: Floats) -> Floats:
        risen = _rise(_logs(doses), np.log(self.ec50), self.slope)
        return self.start + (self.end - self.start) * risen


def fit_curve(
    doses: Floats, shares: Floats, replicates: ArrayLike, variance: Floats, shared: Floats
) -> Curve:
    """One entry for each replicate of each dose; the control has dose 0.

    `variance` and `shared` (entries × n) are the model's errors, as in `Shares`.
    """
    series, midpoint, slope, profile = _fit(doses, shares)
    influence = _influence(series, midpoint, slope)
    between = _replicate_margin(influence * (shares - series.fitted(midpoint, slope)), replicates)
    # These three are views of the same scatter, so the widest stands. What is shared comes on top.
    scatter = np.maximum(profile, max(between, Z * float(influence**2 @ variance) ** 0.5))
    below, above = np.hypot(scatter, Z * np.linalg.norm(influence @ shared)).clip(max=FARTHEST)
    ec50, low, high = np.exp([midpoint, midpoint - below, midpoint + above]).tolist()
    start, height = series.line(_rise(series.logs, midpoint, slope))
    return Curve(ec50, low, high, slope, start, start + height)


def _fit(doses: Floats, shares: Floats) -> tuple["_Series", float, float, Floats]:
    """The log EC50 and the slope, and how far the profile interval reaches below and above."""
    if len(set(doses.tolist())) < FEWEST_DOSES:
        raise NoCurveError(f"A curve needs at least {FEWEST_DOSES} doses, counting the control.")
    if np.ptp(shares) < 1e-9:
        raise NoCurveError("The share is the same at every dose.")
    series = _Series(_logs(doses), shares, np.ones(len(shares)))
    grid = _whole_grid(tuple(series.logs.tolist()))
    series = _Series(series.logs, shares, _weights(series.fitted(*grid.best(grid.misfits(series)))))
    _check_effect(series, _least_misfit(series))  # most stages have none, and need no fit
    misfits = grid.misfits(series)
    midpoint, slope = _polish(series, *grid.best(misfits))
    _check(series, midpoint, slope)
    ends = np.array(_profile_interval(series, grid, misfits, midpoint, slope))
    return series, midpoint, slope, np.abs(ends - midpoint)


def _weights(expected: Floats) -> Floats:
    """A share varies most near one half, which is where the EC50 is read.

    Counting gives it a variance like p(1 - p), and the well's own odds one like the square of that.
    They are taken as equal at one half. The floor keeps a share of 0 from outweighing the rest.
    """
    counting = (expected * (1 - expected)).clip(0)
    return np.asarray(1 / (counting + 4 * counting**2 + 0.01))


def _logs(doses: Floats) -> Floats:
    return np.log(np.maximum(doses, np.finfo(float).tiny))


def _rise(logs: Floats, midpoint: Any, slope: Any) -> Floats:
    return np.asarray(0.5 + 0.5 * np.tanh(slope * (logs - midpoint) / 2))


@dataclass(frozen=True)
class _Series:
    logs: Floats
    shares: Floats
    weights: Floats

    @property
    def freedom(self) -> int:
        return len(self.shares) - 4

    def centred(self, values: Floats) -> Floats:
        return np.asarray(values - values @ self.weights / self.weights.sum())

    @cached_property
    def deviations(self) -> Floats:
        return self.centred(self.shares)

    def flat_misfit(self) -> float:
        return float(self.deviations**2 @ self.weights)

    def line(self, risen: Floats) -> tuple[float, float]:
        """The first plateau, and the step to the second."""
        weighted = self.centred(risen) * self.weights
        height = float(weighted @ self.shares / max(float(weighted @ risen), 1e-30))
        return float((self.shares - height * risen) @ self.weights / self.weights.sum()), height

    def fitted(self, midpoint: float, slope: float) -> Floats:
        risen = _rise(self.logs, midpoint, slope)
        start, height = self.line(risen)
        return start + height * risen

    def residuals(self, midpoint: float, slope: float) -> Floats:
        return np.asarray((self.shares - self.fitted(midpoint, slope)) * np.sqrt(self.weights))

    def misfit(self, midpoint: float, slope: float) -> float:
        return float((self.residuals(midpoint, slope) ** 2).sum())


class _Grid:
    def __init__(self, logs: Floats, midpoints: Floats) -> None:
        levels, self._level_of = np.unique(logs, return_inverse=True)
        self.midpoints = midpoints
        risen = _rise(levels, midpoints[:, None, None], SLOPES[:, None]).reshape(-1, len(levels))
        # Roughly centred, or a flat curve's spread would be lost in rounding.
        self._risen = np.asfortranarray(risen - risen.mean(axis=1, keepdims=True))
        self._squares = self._risen**2

    def misfits(self, series: _Series) -> Floats:
        """The weighted sum of squared residuals: midpoints × slopes."""
        weights = np.bincount(self._level_of, series.weights)
        sums = np.bincount(self._level_of, series.weights * series.deviations)
        spread = self._squares @ weights - (self._risen @ weights) ** 2 / weights.sum()
        explained = (self._risen @ sums) ** 2 / np.maximum(spread, 1e-18)
        return np.reshape(series.flat_misfit() - explained, (-1, len(SLOPES)))

    def best(self, misfits: Floats) -> tuple[float, float]:
        midpoint, slope = np.unravel_index(misfits.argmin(), misfits.shape)
        return float(self.midpoints[midpoint]), float(SLOPES[slope])


@lru_cache(maxsize=1)  # a compound's stages are fitted one after another
def _whole_grid(logs: tuple[float, ...]) -> _Grid:
    lowest = min(set(logs) - {_logs(np.zeros(1)).item()})
    return _Grid(np.array(logs), np.linspace(lowest - BEYOND, max(logs) + BEYOND, MIDPOINTS))


def _polish(series: _Series, midpoint: float, slope: float) -> tuple[float, float]:
    from scipy.optimize import leastsq

    def bounded(guess: Floats) -> tuple[float, float]:
        return float(guess[0]), float(min(max(guess[1], SLOPES[0]), SLOPES[-1]))

    def residuals(guess: Floats) -> Floats:
        return series.residuals(*bounded(guess))

    return bounded(leastsq(residuals, [midpoint, slope], full_output=True, ftol=1e-5, maxfev=60)[0])


def _least_misfit(series: _Series) -> float:
    """That of the best line which only rises or only falls. No logistic curve does better."""
    from scipy.optimize import isotonic_regression

    level = np.unique(series.logs, return_inverse=True)[1]
    weights = np.bincount(level, series.weights)
    means = np.bincount(level, series.weights * series.deviations) / weights
    lines = (isotonic_regression(means, weights=weights, increasing=up).x for up in (True, False))
    return series.flat_misfit() - max(float(line**2 @ weights) for line in lines)


def _check_effect(series: _Series, misfit: float) -> None:
    from scipy.special import fdtri

    chance = fdtri(3, series.freedom, 0.95) * misfit / series.freedom
    if (series.flat_misfit() - misfit) / 3 <= chance:
        raise NoCurveError("The dose has no steady effect that stands out from the scatter.")


def _check(series: _Series, midpoint: float, slope: float) -> None:
    _check_effect(series, series.misfit(midpoint, slope))
    if _explained(series, series.fitted(midpoint, slope)) < EXPLAINED:
        raise NoCurveError("The shares do not follow one rising or falling curve.")
    risen = _rise(np.unique(series.logs), midpoint, slope)
    if risen[-1] < 1 - PLATEAU or risen[-2] < 1 - SHOULDER:
        raise NoCurveError("The share reaches no plateau at the highest doses. Try higher ones.")
    if risen[0] > PLATEAU:
        raise NoCurveError("The share has no plateau at the lowest doses. Try lower ones.")


def _explained(series: _Series, fitted: Floats) -> float:
    """Unweighted, so that a curve which misses the shares near one half is not forgiven."""
    level = np.unique(series.logs, return_inverse=True)[1]
    means, expected = (np.bincount(level, v) / np.bincount(level) for v in (series.shares, fitted))
    return float(1 - np.mean((means - expected) ** 2) / max(means.var(), 1e-30))


def _profile_interval(
    series: _Series, grid: _Grid, misfits: Floats, midpoint: float, slope: float
) -> tuple[float, float]:
    """The midpoints that an F-test does not reject, rounded outwards on a finer grid."""
    from scipy.special import fdtri

    allowance = 1 + fdtri(1, series.freedom, 0.95) / series.freedom
    limit = series.misfit(midpoint, slope) * allowance
    low, high = _span(grid.midpoints, misfits, limit, midpoint)
    finer = _Grid(series.logs, np.linspace(low, high, MIDPOINTS // 2))
    low, high = _span(finer.midpoints, finer.misfits(series), limit, midpoint)
    if high > series.logs.max():
        raise NoCurveError("The share reaches no clear plateau at the highest doses.")
    if low <= grid.midpoints[0] or midpoint < grid.midpoints[0] + BEYOND:
        raise NoCurveError("Most of the change lies below the lowest dose. Try lower ones.")
    return low, high


def _span(midpoints: Floats, misfits: Floats, limit: float, best: float) -> tuple[float, float]:
    kept = np.append(midpoints[misfits.min(axis=1) <= limit], best)
    below, above = midpoints[midpoints < kept.min()], midpoints[midpoints > kept.max()]
    return float(below.max(initial=midpoints[0])), float(above.min(initial=midpoints[-1]))


def _influence(series: _Series, midpoint: float, slope: float) -> Floats:
    """How far the midpoint moves with each share, to a first approximation."""
    # On a step between two doses that approximation fails, so the step is spread over their gap.
    gap = series.logs[series.logs > midpoint].min() - series.logs[series.logs <= midpoint].max()
    slope = min(slope, 4 / gap)
    risen, root = _rise(series.logs, midpoint, slope), np.sqrt(series.weights)
    steepness = series.line(risen)[1] * risen * (1 - risen)
    columns = [-slope * steepness, (series.logs - midpoint) * steepness, risen, 1 - risen]
    return np.asarray(np.linalg.pinv(np.stack(columns, axis=1) * root[:, None])[0] * root)


def _replicate_margin(pulls: Floats, replicates: ArrayLike) -> float:
    """From how far each replicate as a whole pulls the midpoint, since its wells move together."""
    from scipy.special import stdtrit

    replicate_of = np.unique(replicates, return_inverse=True)[1]
    # A replicate with a dose or two, such as another plate's control, says nothing of the EC50.
    count = int((np.bincount(replicate_of) >= FEWEST_DOSES - 1).sum())
    if count < 2:
        return 0.0
    summed = np.bincount(replicate_of, pulls)
    return float(stdtrit(count - 1, 0.975) * np.sqrt(count / (count - 1) * summed @ summed))
