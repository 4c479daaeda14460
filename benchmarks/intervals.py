"""Do the intervals hold? `python -m benchmarks.intervals [EXPERIMENTS]`, of each design."""

import sys
import warnings
from dataclasses import replace

import numpy as np
from scipy.stats import ttest_rel
from threadpoolctl import threadpool_limits

from celltally.services.comparisons import comparisons
from celltally.services.replicates import Treatment
from celltally.statistics.shares import imaged_shares
from tests.trials.experiments import (
    CELLS,
    READING,
    REPLICATES,
    STAGES,
    TREATMENTS,
    WELLS,
    Design,
    Experiment,
    simulate,
)
from tests.trials.intervals import GOOD, POOR, coverage, replicates_of

EFFECTS = (0.5, 1.0)
DESIGNS = {
    "Good classifier": Design(GOOD),
    "Poor classifier": Design(POOR),
    "Good, 100 labels": Design(GOOD, labels=100),
    "Good, chosen labels and no audits": Design(GOOD, labels=200, audited=False),
    "Poor, chosen labels and no audits": Design(POOR, labels=200, audited=False),
}


def significant(experiment: Experiment) -> list[np.ndarray]:
    """Whether each treatment differs from the control in each stage, before any correction:
    by our estimates, and by a paired t-test on the true counts."""
    wells = imaged_shares(experiment.evidence, experiment.tallies, READING)
    names, cells = list(map(str, range(REPLICATES))), np.full(REPLICATES, WELLS * CELLS)
    treatments = [
        Treatment(str(n), str(n), None, None, set() if n else {"negative"}, [], names, own, cells)
        for n, own in enumerate(replicates_of(wells))
    ]
    found = comparisons(treatments, list(range(STAGES)))
    ours = np.array([[1 if c.reason else c.p_uncorrected for c in own] for own in found]).T
    true = experiment.true_counts.reshape(TREATMENTS, REPLICATES, WELLS, STAGES).sum(axis=2)
    return [ours < 0.05, ttest_rel(true[1:], true[:1], axis=1).pvalue < 0.05]


def rejections(design: Design, seeds: range) -> np.ndarray:
    """The share of significant comparisons: ours and the true counts', by stage."""
    with warnings.catch_warnings(action="ignore"):  # SciPy's, about counts with no spread
        return np.mean([significant(simulate(design, seed)) for seed in seeds], axis=(0, 2))


def main(count: int) -> None:
    for title, design in DESIGNS.items():
        held, widths, accuracy = coverage(design, range(count))
        cells = [
            f"{own.min():.1%} / {own[-1]:.1%} (±{50 * width.mean():.1f})"
            for own, width in zip(held, widths, strict=True)
        ]
        print(f"| {title} | {accuracy:.0%} |", " | ".join(cells), "|", flush=True)
    for title, design in list(DESIGNS.items())[:4]:
        false = rejections(replace(design, effect=0), range(count))[0]
        powers = [rejections(replace(design, effect=e), range(count // 2))[:, 0] for e in EFFECTS]
        cells = [f"{ours:.0%} / {true:.0%} ({ours / true:.2f})" for ours, true in powers]
        print(f"| {title} | {false.mean():.1%} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main(int(sys.argv[1]) if sys.argv[1:] else 500)
