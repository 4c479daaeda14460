"""Simulated dose series, and how often an EC50's interval holds the truth."""

import numpy as np
from scipy.special import expit, logit

from celltally.statistics.dose_response import Curve, NoCurveError, fit_curve

DOSES = np.array([0, *(80 / 2.0 ** np.arange(8, -1, -1))])
CELLS = 300  # in a well
WELL_SPREAD = 0.15  # of a well's log odds


def coverage(
    experiments: int, replicates: int, drift: float = 0, end: float = 0.85, ec50: float = 4
) -> tuple[float, float, float]:
    """The share that got a curve; of those, the share that held the truth, and median high / low.

    `drift` is the standard deviation of a replicate's log EC50.
    """
    rng, intervals = np.random.default_rng(0), []
    doses, names = np.tile(DOSES, replicates), np.repeat(np.arange(replicates), len(DOSES))
    no_error = np.zeros(len(doses))
    for _ in range(experiments):
        slope, own = rng.uniform(1, 3), ec50 * np.exp(rng.normal(0, drift, replicates))
        true = np.concatenate([Curve(each, 0, 0, slope, 0.05, end).at(DOSES) for each in own])
        counted = rng.binomial(CELLS, expit(rng.normal(logit(true), WELL_SPREAD)))
        try:
            curve = fit_curve(doses, counted / CELLS, names, no_error, no_error[:, None])
        except NoCurveError:
            continue
        intervals.append((curve.low, curve.high))
    low, high = np.array(intervals or [(np.nan, np.nan)]).T
    held = np.mean((low <= ec50) & (ec50 <= high))
    return len(intervals) / experiments, float(held), float(np.median(high / low))
