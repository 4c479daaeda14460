"""How many of a group's unlabelled cells are in each stage.

Counting predictions pulls every group toward the mix that the model learned from. So each group's
own mix is estimated by EM (Saerens, Latinne and Decaestecker 2002), and its cells are then
counted by their probabilities under that mix.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from celltally.statistics.evidence import Evidence, Floats

PSEUDO_CELLS = 5  # of the project's mix, which steady a small group
ROUNDS, HASTE = 150, 1.8  # each round goes further than plain EM, which creeps when stages overlap
WELL_SPREAD = 0.15  # in log odds: a stage looks a little different in every well


class Prevalence:
    """From each group's unlabelled cells by bin, and its labelled cells by stage."""

    def __init__(self, evidence: Evidence, unlabelled: NDArray[Any], labelled: Floats) -> None:
        self._evidence, self._unlabelled = evidence, unlabelled.astype(np.float64)
        known = labelled + PSEUDO_CELLS * evidence.prior
        mix = _mix(evidence, self._unlabelled, known)
        self.expected = _expected(evidence.ratios, self._unlabelled, mix)  # groups × stages
        # Near a share of 0 the spread would be judged to be 0 too, so it is judged a little inside.
        self._sizes = (unlabelled.sum(axis=1) + known.sum(axis=1))[:, None]
        self._inside = (self._sizes * mix + 1) / (self._sizes + mix.shape[1])
        ratios = evidence.ratios
        self._tilted = np.hstack([ratios, ratios * evidence.scores])
        self._pairs = ratios[:, :, None] * self._tilted[:, None, :]
        self._leaning = ratios[:, :, None] * evidence.leans

    def errors(
        self, some: slice, slopes: Floats, wells: NDArray[Any], repeats: NDArray[Any]
    ) -> tuple[Floats, Floats]:
        """Of values that move with these groups' counts by `slopes` (groups × values × stages).

        The variance that is a group's own, and the move per unit of each error that all share. A
        cell that is counted `repeats` times, once at each time point, may be mistaken every time.
        """
        evidence, unlabelled, mix = self._evidence, self._unlabelled[some], self._inside[some]
        moves = self._moves(unlabelled, mix)
        # What the levels move is also what the predictions leave open, were the mix known.
        hidden = moves[:, :, : mix.shape[1]]
        lever = _with_gain(slopes, hidden, self._sizes[some, :, None] * _multinomial(mix))
        moved = lever @ moves
        drift = moved[:, :, : mix.shape[1]]
        by_well = WELL_SPREAD**2 * np.vecdot(drift, drift) / np.maximum(wells, 1)[:, None]
        leaning = lever @ _push(evidence.ratios, self._leaning, unlabelled, mix)
        shared = np.dstack([moved @ evidence.errors, leaning])
        return np.maximum(np.vecdot(drift, slopes) * repeats[:, None] + by_well, 0), shared

    def _moves(self, unlabelled: Floats, mix: Floats) -> Floats:
        """How the counts move with each stage's level and then its slope, at a fixed mix."""
        totals, twice = mix @ self._evidence.ratios.T, np.tile(mix, 2)
        moves = np.tensordot(-unlabelled / totals**2, self._pairs, 1)
        moves *= mix[:, :, None]
        moves *= twice[:, None, :]
        each = np.arange(twice.shape[1])
        moves[:, each % mix.shape[1], each] += (unlabelled / totals) @ self._tilted * twice
        return moves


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


def _multinomial(mix: Floats) -> Floats:
    return np.asarray(mix[:, :, None] * (np.eye(mix.shape[1]) - mix[:, None, :]))


def _with_gain(slopes: Floats, hidden: Floats, complete: Floats) -> Floats:
    """An error in the counts moves the mix, which moves the counts again: the sum of all that."""
    # What the predictions tell is the difference. It is at least what the pseudo-cells tell.
    told, same = complete - hidden + 1, np.eye(hidden.shape[1])  # + 1: the total is not in doubt
    floor = 1e-3 * np.trace(complete, axis1=1, axis2=2)[:, None] / hidden.shape[1] ** 2
    try:  # far quicker than finding the eigenvalues, and it fails if one is under the floor
        np.linalg.cholesky(told - floor[:, :, None] * same)
    except np.linalg.LinAlgError:
        values, axes = np.linalg.eigh(told)
        inverse = (axes / np.maximum(values, floor)[:, None, :]) @ axes.swapaxes(1, 2)
    else:
        inverse = np.linalg.inv(told)
    return np.asarray(slopes + slopes @ hidden @ inverse)


def _push(ratios: Floats, moved: Floats, unlabelled: Floats, mix: Floats) -> Floats:
    """How the counts move with each lean, at a fixed mix. `moved` is how the ratios do."""
    if not moved.size:
        return np.empty((*mix.shape, 0))
    totals = mix @ ratios.T
    direct = np.tensordot(unlabelled / totals, moved, 1)
    weighted = ratios.T * (unlabelled / totals**2)[:, None, :]
    direct -= weighted @ (mix @ moved).swapaxes(0, 1)
    direct *= mix[:, :, None]
    return direct
