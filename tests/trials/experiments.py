"""Simulated experiments with known truth, and a small real classifier that is labelled actively.

The classifier is wrong in the ways that real ones are: stages differ in spread, which it ignores;
it is too sure or not sure enough; and every well shifts the features a little.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from celltally.learning.bins import assign_bins, make_bins
from celltally.statistics.evidence import AUDITED, CHOSEN, QUEUED, Evidence
from celltally.statistics.shares import Reading, Tallies

CONTROL = np.array([0.50, 0.30, 0.18, 0.02])
STAGES, FEATURES = len(CONTROL), 8
TREATMENTS, REPLICATES, WELLS, CELLS = 4, 3, 2, 300
REPLICATE_SPREAD, WELL_SPREAD, WELL_SHIFT = 0.15, 0.08, 0.06


@dataclass(frozen=True)
class Design:
    apart: float  # how far the stages lie from each other
    labels: int = 400
    audited: bool = True  # through the queue; or else a person chose as many of each stage
    effect: float = 0.6  # in log odds, of the first stage


@dataclass(frozen=True)
class Experiment:
    """Wells are in the order treatment, replicate, well. The first treatment is the control."""

    evidence: Evidence
    tallies: Tallies
    true_counts: NDArray[np.int64]  # (wells, stages)
    true_means: NDArray[np.float64]  # (treatments, stages): over all the replicates one could make
    accuracy: float


READING = Reading(np.eye(STAGES), np.ones((STAGES, STAGES)), np.arange(STAGES))


def simulate(design: Design, seed: int) -> Experiment:
    rng = np.random.default_rng(seed)
    mixes = _mixes(design, REPLICATES, rng).reshape(-1, STAGES)
    stages = np.concatenate([rng.choice(STAGES, CELLS, p=mix) for mix in mixes])
    wells = np.repeat(np.arange(len(mixes)), CELLS)
    centres = design.apart * np.linalg.qr(rng.normal(size=(FEATURES, STAGES)))[0].T
    spreads = rng.lognormal(0, 0.2, (STAGES, FEATURES))
    features = centres[stages] + spreads[stages] * rng.normal(size=(len(stages), FEATURES))
    features += rng.normal(0, WELL_SHIFT, (len(mixes), FEATURES))[wells]
    rows, kinds = _labelled(design, features, stages, rng)
    sureness = rng.lognormal(0, 0.25)
    probabilities = _predict(features[rows], stages[rows], features, sureness)
    for fold in range(5):
        held, kept = rows[wells[rows] % 5 == fold], rows[wells[rows] % 5 != fold]
        probabilities[held] = _predict(features[kept], stages[kept], features[held], sureness)
    bins = make_bins(rng.permutation(probabilities)[:2_000], seed)
    places, is_labelled = assign_bins(bins, probabilities), np.isin(np.arange(len(stages)), rows)
    labels = tally((3, len(bins), STAGES), kinds, places[rows], stages[rows])
    tallies = Tallies(
        unlabelled=tally((len(mixes), len(bins)), wells[~is_labelled], places[~is_labelled]),
        labelled=tally(mixes.shape, wells[rows], stages[rows]),
        unscored=np.zeros(len(mixes)),
        wells=np.ones(len(mixes)),
        strange=np.zeros(len(mixes)),
    )
    return Experiment(
        Evidence.of(bins, tally((len(bins),), places), labels),
        tallies,
        tally(mixes.shape, wells, stages),
        _mixes(design, 500, rng).mean(axis=(1, 2)),
        float(np.mean(probabilities.argmax(axis=1) == stages)),
    )


def tally(shape: tuple[int, ...], *indices: NDArray) -> NDArray[np.int64]:
    flat = np.ravel_multi_index(indices, shape)
    return np.bincount(flat, minlength=np.prod(shape)).reshape(shape)


def _mixes(design: Design, replicates: int, rng: np.random.Generator) -> NDArray[np.float64]:
    effects = np.outer(np.arange(TREATMENTS) > 0, design.effect * np.eye(STAGES)[0])
    odds = np.log(CONTROL) + effects[:, None, None]
    odds = odds + rng.normal(0, REPLICATE_SPREAD, (replicates, 1, STAGES))
    return softmax(odds + rng.normal(0, WELL_SPREAD, (TREATMENTS, replicates, WELLS, STAGES)), -1)


def _labelled(
    design: Design, features: NDArray, stages: NDArray, rng: np.random.Generator
) -> tuple[NDArray, NDArray]:
    order = rng.permutation(len(stages))
    if not design.audited:
        rows = np.concatenate(
            [order[stages[order] == k][: design.labels // STAGES] for k in range(STAGES)]
        )
        return rows, np.full(len(rows), CHOSEN)
    batch, drawn = design.labels // 5, design.labels // 50
    rows, kinds = order[:batch], [QUEUED] * batch
    for _ in range(4):
        rest = rng.permutation(np.setdiff1d(order, rows))
        ranked = np.sort(_predict(features[rows], stages[rows], features[rest[drawn:]], 1), axis=1)
        close = rest[drawn:][np.argsort(ranked[:, -1] - ranked[:, -2])[: 12 * batch]]
        rows = np.concatenate([rows, rest[:drawn], rng.permutation(close)[: batch - drawn]])
        kinds += [AUDITED] * drawn + [QUEUED] * (batch - drawn)
    return rows, np.array(kinds)


def _predict(known: NDArray, stages: NDArray, features: NDArray, sureness: float) -> NDArray:
    """Least squares on one-hot targets."""
    design, wanted = (np.column_stack([x, np.ones(len(x))]) for x in (known, features))
    gram = design.T @ design + np.eye(FEATURES + 1)
    return softmax(
        5 * sureness * wanted @ np.linalg.solve(gram, design.T @ np.eye(STAGES)[stages]), 1
    )
