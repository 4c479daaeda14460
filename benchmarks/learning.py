"""Labels needed, and whether 90% is true: `python -m benchmarks.learning DATA PEER_PYTHON SCRATCH`.

Drives the real import, queue and training beside Analyst's method and the paper's learner. Prints
the tables and draws SCRATCH/learning.png. Finished runs are kept in SCRATCH and not repeated.
"""

import json
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import astuple
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from threadpoolctl import threadpool_limits

from benchmarks import analyst
from benchmarks.labeller import BUDGETS, label_in_batches, product_score
from benchmarks.sets import SETS, copy_of, imported, truth_of

SEEDS = 5
METHODS = ("default", "analyst", "paper")
RARE = 0.016  # of the pool
ACCURACY, BALANCED, ACCEPTED, ACCEPTED_RIGHT = range(4)


def prepare(data: Path, peer_python: str, scratch: Path, name: str) -> None:
    with copy_of(imported(data, name, scratch)) as lab:
        analyst.measured(lab, truth_of(lab, data / name), peer_python, scratch / f"{name}.npy")


def run(data: Path, scratch: Path, method: str, name: str, seed: int) -> dict:
    file = scratch / f"{name}-{method}-{seed}.json"
    if not file.exists():
        with threadpool_limits(1), copy_of(scratch / name) as lab:
            truth, scores, given = truth_of(lab, data / name), [], []
            if method == "analyst":
                features = np.load(scratch / f"{name}.npy")
                forests = analyst.forests(features, truth, seed)
                scores = [analyst.forest_score(forest, features, truth) for forest in forests]
            else:
                for so_far in label_in_batches(lab, truth, method, seed):
                    scores.append(product_score(lab, truth))
                    given = so_far
        pool = list(truth.pool.values())
        file.write_text(
            json.dumps({"scores": list(map(astuple, scores)), "given": given, "pool": pool})
        )
    return json.loads(file.read_text())


def labels_to_reach(curve: np.ndarray, goal: float) -> float:
    """Where the mean curve first crosses it."""
    if (curve < goal).all():
        return np.inf
    after = int(np.argmax(curve >= goal))
    before = max(after - 1, 0)
    return float(np.interp(goal, curve[[before, after]], [BUDGETS[before], BUDGETS[after]]))


def print_labels_needed(curves: dict) -> None:
    savings, at_100 = [], BUDGETS.index(100)
    for name in SETS:
        ours, theirs, paper = (100 * curves[method, name] for method in METHODS)
        savings.append(400 / labels_to_reach(ours[:, ACCURACY], theirs[-1, ACCURACY]))
        accuracies = [paper[-1], theirs[at_100], theirs[-1], ours[at_100], ours[-1]]
        cells = [f"{row[ACCURACY]:.1f}" for row in accuracies]
        cells += [f"{400 / savings[-1]:.0f}" if savings[-1] else "over 400", f"{savings[-1]:.1f}×"]
        print(
            f"| {name} |",
            " | ".join(cells),
            f"| {theirs[-1, BALANCED]:.1f} / {ours[-1, BALANCED]:.1f} |",
        )
    print(f"Geometric mean: {np.prod(savings) ** (1 / len(SETS)):.2f}× fewer labels\n")


def print_accepted(curves: dict) -> None:
    def told(row: np.ndarray) -> str:
        right = f"{100 * row[ACCEPTED_RIGHT] / row[ACCEPTED]:.1f}" if row[ACCEPTED] else "–"
        return f"{100 * row[ACCEPTED]:.1f} / {right}"

    for name in SETS:
        ours = curves["default", name]
        worst = min(ours[ours[:, ACCEPTED] > 0], key=lambda r: r[ACCEPTED_RIGHT] / r[ACCEPTED])
        rows = [ours[BUDGETS.index(budget)] for budget in (35, 60, 100, 200, 400)]
        others = [curves[method, name][-1] for method in METHODS[1:]]
        print(f"| {name} |", " | ".join(map(told, [*rows, worst, *others])), "|")
    at_100, at_400 = np.array(
        [curves["default", n][[BUDGETS.index(100), -1]] for n in SETS]
    ).swapaxes(0, 1)
    right = np.mean(at_400[:, ACCEPTED_RIGHT] / at_400[:, ACCEPTED])
    shares = f"{at_100[:, ACCEPTED].mean():.1%} at 100, {at_400[:, ACCEPTED].mean():.1%} at 400"
    print(f"Mean share accepted: {shares}; mean right at 400: {right:.1%}\n")


def print_rare(runs: dict) -> None:
    for name in SETS:
        pool = runs["default", name, 0]["pool"]
        for stage in sorted({stage for stage in pool if pool.count(stage) < RARE * len(pool)}):
            needed = [fifth(runs["default", name, seed]["given"], stage) for seed in range(SEEDS)]
            at_random = 5 * (len(pool) + 1) / (pool.count(stage) + 1)
            cells = [
                f"{pool.count(stage) / len(pool):.1%}",
                f"{at_random:.0f}",
                f"{np.median(needed):.0f}",
            ]
            print(
                f"| {name}, {stage} |",
                " | ".join(cells),
                f"| {at_random / np.median(needed):.1f}× |",
            )


def fifth(given: list[str], stage: str) -> float:
    places = [number for number, label in enumerate(given, 1) if label == stage]
    return places[4] if len(places) >= 5 else np.inf


def draw(curves: dict, file: Path) -> None:
    figure = Figure((12, 3.2), layout="constrained")
    for axes, name in zip(figure.subplots(1, len(SETS)), SETS, strict=True):
        for method, style in zip(METHODS, ("-o", "--", ":"), strict=True):
            axes.plot(BUDGETS, 100 * curves[method, name][:, ACCURACY], style, label=method, ms=3)
        axes.axhline(100 * curves["analyst", name][-1, ACCURACY], color="grey", linewidth=0.5)
        axes.set(title=name, xlabel="labels", ylabel="test accuracy (%)")
    figure.axes[0].legend()
    figure.savefig(file, dpi=100)


def main(data: Path, peer_python: str, scratch: Path) -> None:
    scratch.mkdir(exist_ok=True)
    keys = list(product(METHODS, SETS, range(SEEDS)))
    with ProcessPoolExecutor() as processes:
        list(processes.map(partial(prepare, data, peer_python, scratch), SETS))
        results = processes.map(partial(run, data, scratch), *zip(*keys, strict=True))
        runs = dict(zip(keys, results, strict=True))
    curves = {
        (method, name): np.mean(
            [runs[method, name, seed]["scores"] for seed in range(SEEDS)], axis=0
        )
        for method, name in product(METHODS, SETS)
    }
    print_labels_needed(curves)
    print_accepted(curves)
    print_rare(runs)
    draw(curves, scratch / "learning.png")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3]))
