"""A well's shares on real cells: `python -m benchmarks.wells DATA PEER_PYTHON SCRATCH`.

After 400 labels through the queue, wells with shifted mixes are drawn from the test cells.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from scipy.stats import binom
from threadpoolctl import threadpool_limits

from benchmarks import analyst
from benchmarks.labeller import label_in_batches
from benchmarks.learning import prepare
from benchmarks.sets import SETS, Truth, copy_of, truth_of
from celltally.services import models, projects
from celltally.services.census import census
from celltally.statistics.proportions import Proportion
from celltally.statistics.shares import Tallies, imaged_shares
from tests.lab import Lab
from tests.trials.experiments import tally

SEEDS, WELLS, CELLS = 3, 60, 300
BUDGETS = (35, 60, *range(100, 401, 50))
HAND_COUNT = round(400 / 24)  # cells in a well, if the same labels were spread over 24 wells


def mixed_wells(stages: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(wells, cells) indices. Each stage's share is multiplied by a lognormal factor, σ = 1."""
    weights = rng.lognormal(0, 1, (WELLS, stages.max() + 1))[:, stages]
    return np.array([rng.choice(len(stages), CELLS, p=row / row.sum()) for row in weights])


def hand_count_width(shares: np.ndarray) -> float:
    """The expected width of Wilson's interval."""
    hits = np.arange(HAND_COUNT + 1)
    intervals = [Proportion.among(np.arange(HAND_COUNT) < count) for count in hits]
    widths = [interval.high - interval.low for interval in intervals]
    return float((binom.pmf(hits, HAND_COUNT, shares[..., None]) @ widths).mean())


def compare(lab: Lab, truth: Truth, analysts: dict[int, str], seed: int) -> list[float]:
    ids, names = zip(*((cell, stage) for cell, stage in truth.test if cell), strict=True)
    rows = {int(cell["cell"]): (ordinal, cell["stage"]) for ordinal, cell in enumerate(lab.cells())}
    with lab.site.database.read() as session:
        project = projects.get_project(session, "p")
        taken = census(session, lab.site.folder, project)
        predictions = models.predictions(session, lab.site.folder, project)
        bins = predictions.calls(np.array([rows[cell][0] for cell in ids])).bins
    columns, count = [stage.name for stage in taken.stages], len(truth.stages)
    stages = np.array([columns.index(name) for name in names])
    drawn = mixed_wells(stages, np.random.default_rng(seed)).ravel()
    wells = np.repeat(np.arange(WELLS), CELLS)

    def counted(calls: list[str]) -> np.ndarray:
        places = np.array([columns.index(name) for name in calls])
        return tally((WELLS, count), wells, places[drawn]) / CELLS

    unlabelled = tally((WELLS, len(taken.basis.bins)), wells, bins[drawn])
    tallies = Tallies(
        unlabelled,
        np.zeros((WELLS, len(columns))),
        np.zeros(WELLS),
        np.ones(WELLS),
        np.zeros(WELLS),
    )
    shares, true = imaged_shares(taken.evidence, tallies, taken.reading)[:, :count], counted(names)
    estimates = (
        counted([analysts[c] for c in ids]),
        counted([rows[c][1] for c in ids]),
        shares.fraction,
    )
    errors = [np.abs(estimate - true).sum(axis=1).mean() / 2 for estimate in estimates]
    held = ((shares.low <= true) & (true <= shares.high)).mean()
    return [*errors, (shares.high - shares.low).mean(), hand_count_width(true), held]


def run(data: Path, scratch: Path, name: str, seed: int) -> list[float]:
    with threadpool_limits(1), copy_of(scratch / name) as lab:
        truth, features = truth_of(lab, data / name), np.load(scratch / f"{name}.npy")
        *_, forest = analyst.forests(features, truth, seed)
        list(label_in_batches(lab, truth, "default", seed, BUDGETS))
        calls = dict(zip(analyst.cell_ids(truth), forest.predict(features), strict=True))
        return compare(lab, truth, calls, seed)


def main(data: Path, peer_python: str, scratch: Path) -> None:
    scratch.mkdir(exist_ok=True)
    with ProcessPoolExecutor() as processes:
        list(processes.map(partial(prepare, data, peer_python, scratch), SETS))
        keys = zip(*product(SETS, range(SEEDS)), strict=True)
        results = list(processes.map(partial(run, data, scratch), *keys))
    means = 100 * np.reshape(results, (len(SETS), SEEDS, -1)).mean(axis=1)
    for name, (theirs, plain, ours, width, hand, held) in zip(SETS, means, strict=True):
        errors = f"{theirs:.1f} | {plain:.1f} | {ours:.1f} | {ours / theirs:.2f}"
        print(
            f"| {name} | {errors} | {width:.1f} | {hand:.1f} | {width / hand:.2f} | {held:.0f}% |"
        )
    print(f"Geometric mean of the ratio: {np.exp(np.log(means[:, 2] / means[:, 0]).mean()):.2f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3]))
