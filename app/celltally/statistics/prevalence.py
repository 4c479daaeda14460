"""How many of a group's unlabelled cells are in each stage.

Counting predictions pulls every group toward the mix that the model learned from. So each group's
own mix is estimated by EM (Saerens, Latinne and Decaestecker 2002), and its cells are then
counted by their probabilities under that mix.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from celltally.statistics.evidence import Evidence, Floats

PSEUDO_CELLS = 5  # of the project's mix, which steady a small group
ROUNDS, HASTE = 150, 1.8  # each round goes further than plain EM, which creeps when stages overlap
WELL_SPREAD = 0.15  # in log odds: a stage looks a little different in every well


@dataclass(frozen=True)
class Prevalence:
    """In numbers of cells."""

    expected: Floats  # (groups, stages)
    covariance: Floats  # (groups, stages, stages): of the errors that are each group's own
    shared: Floats  # (groups, stages, n): per unit of each error that all groups have in common


def prevalence(
    evidence: Evidence,
    unlabelled: NDArray[Any],
    labelled: NDArray[Any],
    wells: NDArray[Any],
    repeats: NDArray[Any],
) -> Prevalence:
    """From each group's unlabelled cells by bin, labelled cells by stage, and number of wells.

    A cell that is counted `repeats` times, once at each time point, may be mistaken every time.
    """
    unlabelled, known = unlabelled.astype(np.float64), labelled + PSEUDO_CELLS * evidence.prior
    mix = _mix(evidence, unlabelled, known)
    expected = _expected(evidence.ratios, unlabelled, mix)
    # Near a share of 0 the spread would be judged to be 0 too, so it is judged a little inside.
    size = unlabelled.sum(axis=1) + known.sum(axis=1)
    inside = (size[:, None] * mix + 1) / (size + mix.shape[1])[:, None]
    hidden = _hidden(evidence.ratios, unlabelled, inside)
    gain = _gain(hidden, size[:, None, None] * _multinomial(inside))
    drift = gain @ hidden
    by_well = WELL_SPREAD**2 * drift @ drift.swapaxes(1, 2) / np.maximum(wells, 1)[:, None, None]
    own = drift * repeats[:, None, None] + by_well
    return Prevalence(expected, own, gain @ _push(evidence, unlabelled, inside))


def _mix(evidence: Evidence, unlabelled: Floats, known: Floats) -> Floats:
    mix = np.tile(evidence.prior, (len(known), 1))
    for _ in range(ROUNDS):
        counts = _expected(evidence.ratios, unlabelled, mix) + known
        factor = counts / counts.sum(axis=1, keepdims=True) / mix
        moved = np.abs(mix * (factor - 1)).max(initial=0)
        mix *= np.where((factor > 0.8) & (factor < 1.25), factor**HASTE, factor)
        mix /= mix.sum(axis=1, keepdims=True)
        if moved < 1e-5:
            break
    return mix


def _expected(ratios: Floats, unlabelled: Floats, mix: Floats) -> Floats:
    return np.asarray((unlabelled / (mix @ ratios.T)) @ ratios * mix)


def _hidden(ratios: Floats, unlabelled: Floats, mix: Floats) -> Floats:
    """The covariance of the counts if the mix were known: what the predictions leave open."""
    pairs = ratios[:, :, None] * ratios[:, None, :]
    together = np.tensordot(unlabelled / (mix @ ratios.T) ** 2, pairs, 1)
    alone = _expected(ratios, unlabelled, mix)[:, :, None] * np.eye(mix.shape[1])
    return np.asarray(alone - together * mix[:, :, None] * mix[:, None, :])


def _multinomial(mix: Floats) -> Floats:
    return np.asarray(mix[:, :, None] * (np.eye(mix.shape[1]) - mix[:, None, :]))


def _gain(hidden: Floats, complete: Floats) -> Floats:
    """An error in the counts moves the mix, which moves the counts again: the sum of all that."""
    # What the predictions tell is the difference. It is at least what the pseudo-cells tell.
    values, axes = np.linalg.eigh(complete - hidden + 1)  # + 1: the total is not in doubt
    floor = 1e-3 * np.trace(complete, axis1=1, axis2=2)[:, None] / hidden.shape[1] ** 2
    inverse = (axes / np.maximum(values, floor)[:, None, :]) @ axes.swapaxes(1, 2)
    return np.asarray(np.eye(hidden.shape[1]) + hidden @ inverse)


def _push(evidence: Evidence, unlabelled: Floats, mix: Floats) -> Floats:
    """How the counts move with each of the evidence's errors, at a fixed mix."""
    ratios, totals = evidence.ratios, mix @ evidence.ratios.T
    moved = ratios[:, :, None] * evidence.errors  # (bins, stages, n)
    direct = np.tensordot(unlabelled / totals, moved, 1)
    of_totals = (mix @ moved).swapaxes(0, 1)
    of_totals *= (unlabelled / totals**2)[:, :, None]  # in place: a plate's is tens of megabytes
    direct -= ratios.T @ of_totals
    direct *= mix[:, :, None]
    return direct
