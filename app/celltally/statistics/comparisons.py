"""A treatment against its control, with the replicate as the unit (Lord et al. 2020).

SciPy is imported where it is used, so that commands which compare nothing start quickly.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from celltally.statistics.proportions import Z

Floats = NDArray[np.float64]
NO_SPREAD = 1e-12  # a standard error below this is rounding


@dataclass(frozen=True)
class Difference:
    """Of two means, with what the spread of the replicates says about it."""

    effect: Floats
    error: Floats  # standard error; 0 if there is no spread to judge by
    freedom: Floats


def paired(treated: Floats, control: Floats) -> Difference:
    """Both hold a row of shares for each replicate, in the same order."""
    changes = treated - control
    error = np.sqrt(_variance_of_mean(changes))
    return Difference(changes.mean(axis=0), error, np.full_like(error, len(changes) - 1))


def welch(treated: Floats, control: Floats) -> Difference:
    effect = treated.mean(axis=0) - control.mean(axis=0)
    if min(len(treated), len(control)) < 2:
        return Difference(effect, np.zeros_like(effect), np.zeros_like(effect))
    a, b = _variance_of_mean(treated), _variance_of_mean(control)
    parts = a**2 / (len(treated) - 1) + b**2 / (len(control) - 1)
    return Difference(effect, np.sqrt(a + b), (a + b) ** 2 / np.where(parts > 0, parts, 1))


def _variance_of_mean(values: Floats) -> Floats:
    variance = values.var(axis=0, ddof=int(len(values) > 1)) / len(values)
    return np.where(variance > NO_SPREAD**2, variance, 0.0)


def margins(errors: Floats, freedom: Floats, model_errors: Floats) -> Floats:
    """Half the width of each 95% interval.

    Each of the two errors keeps its own quantile (Banerjee 1961). Pooling their degrees of freedom
    instead would reward three replicates that agree by luck.
    """
    from scipy.special import stdtrit

    return np.asarray(np.hypot(stdtrit(freedom, 0.975) * errors, Z * model_errors))


def p_values(effects: Floats, errors: Floats, freedom: Floats, model_errors: Floats) -> Floats:
    """Two-sided: the level at which the interval of `margins` just reaches zero.

    With no model error this is the t-test. `errors` must be above zero.
    """
    from scipy.optimize.elementwise import find_root
    from scipy.special import ndtri, stdtr

    def overshoot(t: Floats, size: Floats, df: Floats, ratio: Floats) -> Floats:
        z = ndtri(np.maximum(stdtr(df, -t), np.finfo(float).tiny))
        return np.asarray(np.hypot(t, z * ratio) - size)

    sizes = np.abs(effects) / errors
    found = find_root(overshoot, (0, 2 * sizes + 1), args=(sizes, freedom, model_errors / errors))
    return np.asarray(2 * stdtr(freedom, -found.x))


def counting_error(shares: Floats, cells: NDArray[np.int64]) -> Floats:
    """The standard error of the replicates' mean, if counting few cells were their only noise."""
    return np.asarray(np.sqrt(1 / np.maximum(cells, 1) @ (shares * (1 - shares))) / len(shares))


def floors(effects: Floats, errors: Floats) -> tuple[Floats, Floats]:
    """The least margin and p-value that errors of known size allow."""
    from scipy.special import ndtr

    return Z * errors, 2 * ndtr(-np.abs(effects) / np.maximum(errors, NO_SPREAD))


def holm(p: Floats) -> Floats:
    """Corrected so that the chance of any false finding among them is at most the level."""
    order = np.argsort(p)
    corrected = np.empty_like(p)
    corrected[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(corrected, 1)
