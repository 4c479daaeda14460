"""How often the intervals of simulated experiments hold the truth."""

from dataclasses import astuple

import numpy as np

from celltally.statistics.shares import Shares, Tallies, averages, imaged_shares, over_replicates
from tests.trials.experiments import (
    CELLS,
    READING,
    REPLICATES,
    TREATMENTS,
    WELLS,
    Design,
    Experiment,
    simulate,
)

GOOD, POOR = 2.6, 1.1


def replicates_of(wells: Shares) -> list[Shares]:
    """For each treatment."""
    places = np.arange(len(wells.fraction)).reshape(TREATMENTS, REPLICATES, WELLS)
    return [averages(wells, own) for own in places]


def levels(experiment: Experiment) -> list[tuple[Shares, np.ndarray]]:
    """The estimate and the truth, for the project, the treatments and the wells."""
    pooled = Tallies(*(part.sum(axis=0, keepdims=True) for part in astuple(experiment.tallies)))
    project, wells = (
        imaged_shares(experiment.evidence, t, READING) for t in (pooled, experiment.tallies)
    )
    cells = np.full(REPLICATES, WELLS * CELLS)
    means = [astuple(over_replicates(own, cells)) for own in replicates_of(wells)]
    treatments = Shares(*map(np.stack, zip(*means, strict=True)))
    truth = experiment.true_counts / CELLS
    return [(project, truth.mean(axis=0)), (treatments, experiment.true_means), (wells, truth)]


def coverage(design: Design, seeds: range) -> tuple[np.ndarray, np.ndarray, float]:
    """The share of intervals that hold and their mean width, by level and stage; the accuracy."""
    held, widths, accuracies = [], [], []
    for experiment in (simulate(design, seed) for seed in seeds):
        pairs = levels(experiment)
        held.append([((s.low <= truth) & (truth <= s.high)).mean(axis=0) for s, truth in pairs])
        widths.append([(s.high - s.low).mean(axis=0) for s, _ in pairs])
        accuracies.append(experiment.accuracy)
    return np.mean(held, axis=0), np.mean(widths, axis=0), float(np.mean(accuracies))
