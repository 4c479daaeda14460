"""Training time and memory at the size of Chou and Shapiro's data, and at ten times the rows.

python -m benchmarks.hierarchical_scale [--component tree|default]
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from sklearn.datasets import make_classification
from sklearn.ensemble import BaggingClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from benchmarks.hierarchical_tables import timed_fit, with_memory
from benchmarks.paper import print_table
from celltally.learning import HierarchicalClassifier
from celltally.learning.hierarchical.default_learners import DefaultComponent

ROWS, COLUMNS, TEST_ROWS, CLUSTERS = 25_000, 300, 10_000, 10


def generate(folder: Path) -> None:
    """Three classes of three sub-classes. A fifth of the columns carry the signal."""
    X, y = make_classification(
        10 * ROWS + TEST_ROWS,
        COLUMNS,
        n_informative=30,
        n_redundant=30,
        n_classes=3,
        n_clusters_per_class=3,
        random_state=0,
    )
    np.save(folder / "X.npy", X)
    np.save(folder / "y.npy", y)


def fit_and_score(model: Any, folder: Path, rows: int) -> tuple[float, float]:
    X, y = (np.load(folder / name, mmap_mode="r") for name in ("X.npy", "y.npy"))
    seconds = timed_fit(model, X[:rows], y[:rows])
    return seconds, 100 * model.score(X[-TEST_ROWS:], y[-TEST_ROWS:])


def measure(name: str, model: Any, folder: Path, rows: int) -> list[str]:
    (seconds, accuracy), _, peak = with_memory(fit_and_score, model, folder, rows)
    return [name, f"{rows:,}", f"{accuracy:.1f}", f"{seconds:.1f}", f"{peak:,.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--component", choices=["tree", "default"], default="tree")
    tree = parser.parse_args().component == "tree"
    learner = DecisionTreeClassifier() if tree else DefaultComponent()
    bagging = make_pipeline(StandardScaler(), BaggingClassifier(learner, CLUSTERS, random_state=0))
    ours = HierarchicalClassifier(learner, n_clusters=CLUSTERS)
    runs = [("Bagging", bagging, ROWS), *(("Hierarchical", ours, n) for n in (ROWS, 10 * ROWS))]
    with TemporaryDirectory() as scratch:
        generate(Path(scratch))
        rows = [measure(name, model, Path(scratch), count) for name, model, count in runs]
    print_table(repr(learner), ["Learner", "Rows", "Accuracy", "Fit, s", "Peak, MB"], rows)


if __name__ == "__main__":
    main()
