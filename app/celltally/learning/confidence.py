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
WARY_LABELS, LEAST_CAUTION, MOST_CAUTION = 120, 0.25, 8.0
# So much caution only keeps cells from being accepted. Up to here, confidence has the least.
MODEST = 0.7
# The margin holds from this held-out error up. A task with no errors needs only this part of it.
HARD, EASY_CAUTION = 0.25, 0.2
# Priors, in log odds: of the level, of the slope against the score, and of each stage's own level.
LEVEL_SPREAD, SLOPE_SPREAD, STAGE_SPREAD = 0.5, 0.25, 0.35
# The queue picked a cell because an earlier model doubted it. When a held-out model is sure of
# such a cell, it is wrong more often than on others, so the slope for picked cells is lower.
PICKED_SLOPE, PICKED_SPREAD = -0.45, 0.15
LARGEST_SCORE = 0.999
LEAST_DISCOUNT = 0.5
SURPRISE = 0.05  # audit results with a smaller chance than this are not taken for bad luck


@dataclass(frozen=True)
class Calibration:
    mean: Floats
    covariance: Floats
    caution: float
    ceilings: Floats  # for each stage

    @classmethod
    def of(cls, held_out: Floats, truth: NDArray[np.intp], picked: NDArray[np.bool_]) -> Self:
        """From held-out (cells, stages) probabilities, and the column of each true stage."""
        design, right = _design(held_out, picked), held_out.argmax(axis=1) == truth
        # The scores were fitted to these labels, so their mean slope is about 1.
        priors = [(0, LEVEL_SPREAD), (1 - PICKED_SLOPE * picked.mean(), SLOPE_SPREAD)]
        priors += [(PICKED_SLOPE, PICKED_SPREAD), *[(0, STAGE_SPREAD)] * held_out.shape[1]]
        prior, spread = np.array(priors).T
        # Toss-ups say little about the cells near a threshold.
        weights, precision = held_out.max(axis=1) ** 2, np.diag(spread**-2)
        mean = np.zeros_like(prior)
        for _ in range(12):  # Newton's method; the covariance is Laplace's approximation
            fitted = expit(design @ mean)
            curvature = (design.T * weights * fitted * (1 - fitted)) @ design
            covariance = np.linalg.inv(curvature + precision)
            mean += covariance @ (
                design.T @ (weights * (right - fitted)) - precision @ (mean - prior)
            )
        # However clean a few labels look, they cannot vouch for more than this.
        hits = np.bincount(truth[right], minlength=held_out.shape[1])
        ceilings = np.minimum((hits.sum() + 1) / (hits.sum() + 4), (hits + 5) / (hits + 6))
        hardness = np.interp(1 - right.mean(), [0, HARD], [EASY_CAUTION, 1])
        caution = np.clip((WARY_LABELS / len(truth)) ** 3, LEAST_CAUTION, MOST_CAUTION) * hardness
        return cls(mean, covariance, caution, ceilings)

    def confidence(self, probabilities: Floats, picked: Any) -> Floats:
        design = _design(probabilities, picked)
        doubt = np.sqrt(((design @ self.covariance) * design).sum(axis=1))
        wary, plain = (expit(design @ self.mean - k * doubt) for k in (self.caution, LEAST_CAUTION))
        cautious = np.maximum(wary, np.minimum(plain, MODEST))
        return np.asarray(np.minimum(cautious, self.ceilings[probabilities.argmax(axis=1)]))


def doubtful_share(picked: NDArray[np.bool_], population: int) -> float:
    """How far to take an unlabelled cell for one that the queue would have picked.

    Once the queue has taken much of a project, the cells that it left are the easy ones, and a
    new image is harder than they are.
    """
    return min(int(picked.sum()) / population, 1.0) if population else 0.0


def with_confidence(probabilities: Floats, confidence: Floats) -> Floats:
    """The top probability becomes `confidence`, and the order of the stages stays.

    Lowering mixes in "no idea"; raising takes from the other stages in proportion.
    """
    even, top = 1 / probabilities.shape[1], probabilities.max(axis=1)
    kept = np.clip((confidence - even) / np.maximum(top - even, 1e-9), 0.01, 1)[:, None]
    lowered = kept * probabilities + (1 - kept) * even
    left = np.minimum((1 - confidence) / np.maximum(1 - top, 1e-9), 1)[:, None]
    return np.asarray(
        left * lowered + (1 - left) * np.eye(probabilities.shape[1])[probabilities.argmax(axis=1)]
    )


def audit_discount(promised: NDArray[Any], right: NDArray[np.bool_], accept: float) -> float:
    """A factor for every confidence: below 1 if audited auto-accepted cells were wrong too often.

    `promised` is the confidence that each recent audit cell had before its label came, without
    this factor: or no later audit could count as accepted, and show that the model has recovered.
    """
    accepted = promised > accept
    count, hits = int(accepted.sum()), int(right[accepted].sum())
    if count == 0 or bdtr(hits, count, accept) > SURPRISE:
        return 1.0
    return max(min(hits / count, accept), min(LEAST_DISCOUNT, accept))


def _design(probabilities: Floats, picked: Any) -> Floats:
    scores = logit(probabilities.max(axis=1).clip(1 - LARGEST_SCORE, LARGEST_SCORE))
    stages = np.eye(probabilities.shape[1])[probabilities.argmax(axis=1)]
    return np.column_stack([np.ones(len(scores)), scores, scores * picked, stages])
