"""What the labels say about the true stages of the cells in each bin of predictions.

A Bayesian multinomial regression of the true stage on the model's log probabilities. Audits
observe it directly. Other labels observe it with a bias of their own, so they can never make it
as certain as audits can: the queue picks hard cells, and people pick typical ones of each stage.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from celltally.statistics.proportions import Z

Floats = NDArray[np.float64]
AUDITED, QUEUED, CHOSEN = range(3)  # how a label came about

# Priors, as standard deviations in log odds. A slope of 1 takes the model at its word.
SLOPE_SPREAD, LEVEL_SPREAD, STAGE_SLOPE_SPREAD = 0.4, 4.0, 0.15
# The bias of queued and of chosen labels: the mean and spread of its slope, its levels' spread.
BIASES = {QUEUED: (-0.1, 0.15, 0.2), CHOSEN: (0.0, 0.25, 0.4)}
# What no regression shows, such as a kind of cell that nobody has labelled, is allowed for with a
# standard deviation of 1 / (UNSEEN + audits + OTHER_LABEL × other labels) in every share.
UNSEEN, OTHER_LABEL = 12, 0.05
STEPS = 25


@dataclass(frozen=True)
class Evidence:
    prior: Floats  # (stages,): the shares among all the project's cells
    ratios: Floats  # (bins, stages): a bin's frequency within a stage, over its frequency in all
    scores: Floats  # (bins, stages): a log ratio errs by its stage's level plus its slope × this
    errors: Floats  # (2 × stages, n): how the levels, then the slopes, move with unit-normal errors
    leans: Floats  # (bins, stages, m): how log ratios move with further ones. All are independent
    unseen: float

    @classmethod
    def of(
        cls,
        bins: NDArray[Any],
        cells: NDArray[Any],
        labels: NDArray[Any],
        planned: float = 0,
        coarse: NDArray[Any] | None = None,
        skipped: Floats | int = 0,
    ) -> Self:
        """`cells` (bins,) tallies the project; `labels` (3, bins, stages) its held-out labels.

        With `planned`, the errors are those to expect after so many more audits. Each row of
        `coarse` marks the stages that one coarse label leaves open. Such a label has a further
        column in `labels`, and gets a further set of bins, for the cells that were given it.
        `skipped` is, for each stage, the number of skipped audits that may all be of it.
        """
        coarse = np.empty((0, bins.shape[1])) if coarse is None else coarse
        return cls.by_plan(bins, cells, labels, coarse, skipped)(planned)

    @classmethod
    def by_plan(
        cls,
        bins: NDArray[Any],
        cells: NDArray[Any],
        labels: NDArray[Any],
        coarse: NDArray[Any],
        skipped: Floats | int,
    ) -> Callable[[float], Self]:
        """`of` for any number of planned audits, from one fit."""
        regression = _Regression(bins, cells, labels, coarse)
        return partial(cls._from_fit, regression, regression.fit(), skipped)

    @classmethod
    def _from_fit(
        cls,
        regression: "_Regression",
        fit: tuple[Floats, Floats],
        skipped: Floats | int,
        planned: float,
    ) -> Self:
        estimate, precision = fit[0], fit[1].copy()
        scores, labels, coarse = regression.scores, regression.labels, regression.coarse
        terms, own = regression.terms[AUDITED], 2 * scores.shape[1] + 1
        shares, prior, slopes = regression.population(estimate)
        precision += terms.T @ _information(scores, shares, planned * regression.weights) @ terms
        errors = terms[:, :own] @ np.linalg.cholesky(np.linalg.inv(precision)[:own, :own])
        errors[: len(prior)] -= slopes @ errors
        audits = labels[AUDITED].sum() + planned
        unseen = 1 / (UNSEEN + audits + OTHER_LABEL * labels[QUEUED:].sum())
        leans = np.empty((*shares.shape, 0))
        named, vague = np.split(labels[AUDITED].sum(axis=0), [len(prior)])
        for open_, count in zip((np.ones_like(prior), *coarse), (skipped, *vague), strict=True):
            if np.any(count):
                lean = _lean(shares, regression.weights, open_, count / (named + 1))
                leans = np.concatenate([leans, lean], axis=2)
        ratios = np.vstack([shares / prior * open_ for open_ in (1, *coarse)])
        bins = np.arange(len(ratios)) % len(scores)
        return cls(prior, ratios, scores[bins], errors, leans[bins], float(unseen))


class _Regression:
    """Parameters: a slope, each stage's level and own slope; then each bias's slope and levels.

    A stage's log odds in a bin are its level plus its slope times its score there. Derivatives are
    by those levels and then those slopes, which a kind of label's `terms` make of the parameters.
    """

    def __init__(
        self, bins: NDArray[Any], cells: NDArray[Any], labels: NDArray[Any], coarse: NDArray[Any]
    ) -> None:
        scores = np.log(np.maximum(bins, 1e-4), dtype=np.float64)
        self.scores = scores - scores.mean(axis=1, keepdims=True)
        self._stages, self.labels, self.coarse = bins.shape[1], labels, coarse
        self._chosen = self._shared_out(labels[CHOSEN], bins + 1e-4).sum(axis=0)
        self.terms = [_terms(kind, self._stages) for kind in (AUDITED, QUEUED, CHOSEN)]
        self.weights = (cells + 1e-3) / (cells + 1e-3).sum()

    def fit(self) -> tuple[Floats, Floats]:
        """The posterior's mode and precision, by Fisher scoring."""
        mean, spread = self._prior()
        estimate = mean.copy()
        for _ in range(STEPS):
            gradient, precision = (mean - estimate) / spread**2, np.diag(spread**-2)
            for kind, tallies in enumerate(self.labels):
                (shares, terms), counts = self._observed(kind, estimate), tallies.sum(axis=1)
                found = self._shared_out(tallies, shares)
                misses = found - counts[:, None] * shares
                gradient += _moments(self.scores, misses).sum(axis=0) @ terms
                told = _information(self.scores, shares, counts)
                precision += terms.T @ (told - self._untold(tallies, found, shares)) @ terms
            step = np.linalg.solve(precision, gradient)
            estimate += step / max(1, np.abs(step).max())
            if np.abs(step).max() < 1e-4:
                break
        return estimate, precision

    def population(self, estimate: Floats) -> tuple[Floats, Floats, Floats]:
        """The stages' shares in each bin and in all, and the derivatives of the latter's logs."""
        shares = _softmax(self._odds(AUDITED, estimate))
        prior = self.weights @ shares
        within = self.weights[:, None] * shares / prior
        own = np.hstack([np.eye(self._stages), np.diag((within * self.scores).sum(axis=0))])
        return shares, prior, own - within.T @ _moments(self.scores, shares)

    def _odds(self, kind: int, estimate: Floats) -> Floats:
        levels, slopes = (self.terms[kind] @ estimate).reshape(2, -1)
        return np.asarray(levels + slopes * self.scores)

    def _shared_out(self, tallies: NDArray[Any], shares: Floats) -> Floats:
        """Labels by bin and stage, with each coarse one split by its stages' chances."""
        fine, coarse = np.hsplit(tallies, [self._stages])
        return np.asarray(fine + (coarse / (shares @ self.coarse.T)) @ self.coarse * shares)

    def _untold(self, tallies: NDArray[Any], found: Floats, shares: Floats) -> Any:
        """The information that coarse labels lack: they say nothing of the stages under them."""
        rates = tallies[:, self._stages :].sum(axis=0) / (self.coarse @ found.sum(axis=0) + 1e-9)
        rates /= max((rates @ self.coarse).max(), 1)
        return sum(
            _information(
                self.scores,
                shares * open_ / (shares @ open_)[:, None],
                rate * tallies.sum(axis=1) * (shares @ open_),
            )
            for rate, open_ in zip(rates, self.coarse, strict=True)
        )

    def _observed(self, kind: int, estimate: Floats) -> tuple[Floats, Floats]:
        """The stages' chances for this kind of label, and its terms at this estimate."""
        odds, terms = self._odds(kind, estimate), self.terms[kind].copy()
        if kind == CHOSEN:  # people choose by stage, so their mix says nothing of the project's
            _, prior, slopes = self.population(estimate)
            odds += np.log(self._chosen + 0.1) - np.log(prior)
            terms[: self._stages] -= slopes @ self.terms[AUDITED]
        return _softmax(odds), terms

    def _prior(self) -> tuple[Floats, Floats]:
        each = self._stages
        terms = [
            (1.0, SLOPE_SPREAD),
            *[(0, LEVEL_SPREAD)] * each,
            *[(0, STAGE_SLOPE_SPREAD)] * each,
        ]
        for slope, slope_spread, level_spread in BIASES.values():
            terms += [(slope, slope_spread), *[(0, level_spread)] * each]
        mean, spread = np.array(terms).T
        return mean, spread


def _terms(kind: int, stages: int) -> Floats:
    """The stages' levels and slopes × the parameters."""
    common = np.repeat([[0], [1]], stages, axis=0)
    own = np.hstack([common, np.eye(2 * stages)])
    return np.hstack([own, *(own[:, : stages + 1] * (kind == biased) for biased in BIASES)])


def _lean(shares: Floats, weights: Floats, open_: NDArray[Any], untold: Floats) -> Floats:
    """Errors for audits that left these stages open, since people may do so for one stage only.

    At the end of its interval, each stands for them all being of one stage. That would multiply its
    odds among the open ones by 1 + `untold`, their number over that of the audits which named it.
    """
    among = shares * open_ / (shares @ open_)[:, None]
    slopes = open_[:, None] * (np.eye(len(open_)) - among[:, None, :])
    within = weights[:, None] * shares / (weights @ shares)
    errors = (slopes - np.einsum("bk,bkj->kj", within, slopes)) * np.log1p(untold) / Z
    return np.asarray(errors[:, :, open_ > 0])


def _softmax(odds: Floats) -> Floats:
    raised = np.exp(odds - odds.max(axis=1, keepdims=True))
    return np.asarray(raised / raised.sum(axis=1, keepdims=True))


def _moments(scores: Floats, shares: Floats) -> Floats:
    """In each bin, the derivatives of the log odds, averaged with these weights."""
    return np.hstack([shares, shares * scores])


def _information(scores: Floats, shares: Floats, counts: NDArray[Any]) -> Floats:
    """The covariance of those derivatives, summed over so many labels in each bin."""
    plain, once, twice = (np.diag(counts @ (shares * scores**power)) for power in range(3))
    means = _moments(scores, shares)
    return np.asarray(np.block([[plain, once], [once, twice]]) - means.T * counts @ means)
