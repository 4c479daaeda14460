"""Do the intervals hold? `python -m benchmarks.intervals [EXPERIMENTS]`, of each design."""

import sys
from dataclasses import astuple

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.experiments import (
    CELLS,
    READING,
    REPLICATES,
    TREATMENTS,
    WELLS,
    Design,
    Experiment,
    simulate,
)
from celltally.statistics.shares import Shares, Tallies, average, imaged_shares, over_replicates

GOOD, POOR = 2.6, 1.1
DESIGNS = {
    "Good classifier": Design(GOOD),
    "Poor classifier": Design(POOR),
    "Good, 100 labels": Design(GOOD, labels=100),
    "Good, chosen labels and no audits": Design(GOOD, labels=200, audited=False),
    "Poor, chosen labels and no audits": Design(POOR, labels=200, audited=False),
}


def replicates_of(wells: Shares) -> list[Shares]:
    """For each treatment."""
    places = np.arange(len(wells.fraction)).reshape(TREATMENTS, REPLICATES, WELLS)
    return [Shares.stack([average(wells[each]) for each in own]) for own in places]


def levels(experiment: Experiment) -> list[tuple[Shares, np.ndarray]]:
    """The estimate and the truth, for the project, the treatments and the wells."""
    pooled = Tallies(*(part.sum(axis=0, keepdims=True) for part in astuple(experiment.tallies)))
    project, wells = (
        imaged_shares(experiment.evidence, t, READING) for t in (pooled, experiment.tallies)
    )
    cells = np.full(REPLICATES, WELLS * CELLS)
    treatments = Shares.stack([over_replicates(own, cells) for own in replicates_of(wells)])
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


def main(count: int) -> None:
    for title, design in DESIGNS.items():
        held, widths, accuracy = coverage(design, range(count))
        cells = [
            f"{own.min():.1%} / {own[-1]:.1%} (±{50 * width.mean():.1f})"
            for own, width in zip(held, widths, strict=True)
        ]
        print(f"| {title} | {accuracy:.0%} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main(int(sys.argv[1]) if sys.argv[1:] else 500)
