"""Confidence that the held-out labels have earned.

A model's top probability is only a score. How often cells with that score, and that predicted
stage, prove right is learned by a Bayesian logistic regression on held-out labels. Confidence is
the cautious end of what that regression knows, so it is low while labels are few.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtr, expit, logit

Floats = NDArray[np.float64]

# Confidence lies one standard deviation below the best estimate at so many labels, and more before
# that: the first labels may well lack a whole stage, which no held-out label can show.
WARY_LABELS, WARINESS = 110, 1.5
# Priors, in log odds: of the level, of the slope against the score, and of each stage's own level.
LEVEL_SPREAD, SLOPE, SLOPE_SPREAD, STAGE_SPREAD = 0.7, 1.0, 0.25, 0.3
LARGEST_SCORE = 0.999
SURPRISE = 0.1  # audit results with a smaller chance than this are not taken for bad luck


@dataclass(frozen=True)
class Calibration:
    mean: Floats
    covariance: Floats
    caution: float
    ceiling: float

    @classmethod
    def of(cls, held_out: Floats, truth: NDArray[np.intp]) -> Self:
        """From held-out (cells, stages) probabilities, and the column of each true stage."""
        design, right = _design(held_out), held_out.argmax(axis=1) == truth
        stages = held_out.shape[1]
        prior = np.array([0, SLOPE] + [0] * stages)
        precision = np.diag(np.array([LEVEL_SPREAD, SLOPE_SPREAD] + [STAGE_SPREAD] * stages) ** -2)
        # The queue's labels are mostly toss-ups, which say little about the cells near a threshold.
        mean, weights = np.zeros_like(prior), held_out.max(axis=1) ** 2
        for _ in range(12):  # Newton's method; the covariance is Laplace's approximation
            fitted = expit(design @ mean)
            covariance = np.linalg.inv(
                (design.T * weights * fitted * (1 - fitted)) @ design + precision
            )
            mean = mean + covariance @ (
                design.T @ (weights * (right - fitted)) - precision @ (mean - prior)
            )
        # However clean a few labels look, they cannot vouch for more than this.
        ceiling = (right.sum() + 1) / (right.sum() + 4)
        return cls(mean, covariance, min((WARY_LABELS / len(truth)) ** WARINESS, 3), ceiling)

    def confidence(self, probabilities: Floats) -> Floats:
        design = _design(probabilities)
        doubt = np.sqrt(((design @ self.covariance) * design).sum(axis=1))
        return np.minimum(expit(design @ self.mean - self.caution * doubt), self.ceiling)  # type: ignore[no-any-return]


def limited(probabilities: Floats, confidence: Floats) -> Floats:
    """Mixed with "no idea" until the top is at most `confidence`. The order of stages stays."""
    even, top = 1 / probabilities.shape[1], probabilities.max(axis=1)
    kept = np.clip((confidence - even) / np.maximum(top - even, 1e-9), 0.01, 1)[:, None]
    return np.asarray(kept * probabilities + (1 - kept) * even)


def audit_discount(promised: NDArray[Any], right: NDArray[np.bool_], accept: float) -> float:
    """A factor for every confidence: below 1 if audited auto-accepted cells were wrong too often.

    `promised` is the confidence that each recent audit cell had before its label came.
    """
    accepted = promised > accept
    count, hits = int(accepted.sum()), int(right[accepted].sum())
    if count == 0 or bdtr(hits, count, accept) > SURPRISE:
        return 1.0
    return min(hits / count, accept)


def _design(probabilities: Floats) -> Floats:
    scores = logit(probabilities.max(axis=1).clip(1 - LARGEST_SCORE, LARGEST_SCORE))
    stages = np.eye(probabilities.shape[1])[probabilities.argmax(axis=1)]
    return np.column_stack([np.ones(len(scores)), scores, stages])
