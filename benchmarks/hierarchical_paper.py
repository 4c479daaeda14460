"""Chou and Shapiro's Table 1 and Figures 4 and 5, and each part of their method switched off.

python -m benchmarks.hierarchical_paper DATA [--network]
"""

import argparse
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.ensemble import AdaBoostClassifier, BaggingClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import StratifiedKFold
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

from benchmarks.hierarchical_tables import Table, timed_fit, with_memory
from benchmarks.paper import print_table
from celltally.learning import HierarchicalClassifier

POSITIVE = {"pap-smear-features": "abnormal", "cell-cycle-features": "mitosis"}
MEMBERS, FOLDS = 10, 5
TREE = DecisionTreeClassifier(min_samples_leaf=2, random_state=0)  # boosting stops at a perfect fit
NETWORK = MLPClassifier((16,), learning_rate_init=0.02, max_iter=25, random_state=0)
SCORES = ["Sensitivity", "Specificity", "Accuracy"]


@dataclass(frozen=True)
class Setting:
    model: Any
    subclasses: bool = True  # whether it is given the table's own

    def fit(self, table: Table, rows: NDArray[np.intp]) -> tuple[Any, float]:
        model = clone(self.model)
        given = {"subclasses": table.text["label"][rows]} if self.subclasses else {}
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return model, timed_fit(
                model, table.features[rows], table.text["parent"][rows], **given
            )

    def scores(self, table: Table, positive: str) -> list[str]:
        """Over five folds, and the mean CPU seconds of a fit."""
        truth, seconds = table.text["parent"], 0.0
        right = np.empty(len(truth), bool)
        folds = StratifiedKFold(FOLDS, shuffle=True, random_state=0)
        for train, test in folds.split(truth, table.text["label"]):
            model, spent = self.fit(table, train)
            right[test] = model.predict(table.features[test]) == truth[test]
            seconds += spent / FOLDS
        parts = right[truth == positive], right[truth != positive], right
        return [*(f"{100 * part.mean():.1f}" for part in parts), f"{seconds:.2f}"]

    def megabytes(self, table: Table) -> str:
        _, before, peak = with_memory(self.fit, table, np.arange(len(table.features)))
        return f"{peak - before:.0f}"


def as_in_paper(learner: Any, given: bool = True, **changes: Any) -> Setting:
    """The same learner at every level."""
    model = HierarchicalClassifier(learner, learner, n_clusters=MEMBERS)
    return Setting(model.set_params(**changes), given)


def table_1(learner: Any) -> dict[str, Setting]:
    rivals = {
        "One learner": learner,
        "Bagging": BaggingClassifier(learner, MEMBERS, random_state=0),
        "Boosting": AdaBoostClassifier(learner, n_estimators=MEMBERS, random_state=0),
    }
    return {
        **{name: Setting(make_pipeline(StandardScaler(), m), False) for name, m in rivals.items()},
        "Hierarchical": as_in_paper(learner),
        "With the default super-classifier": as_in_paper(learner, super_classifier=None),
        "All defaults": Setting(HierarchicalClassifier()),
    }


def figures(learner: Any) -> dict[str, Setting]:
    return {
        **{
            f"{count} clusters, {name}": as_in_paper(learner, n_clusters=count, target=target)
            for count in (5, 10, 14, 20)
            for name, target in (("S-O", "class"), ("S-S", "subclass"))
        },
        **{f"k = {k}": as_in_paper(learner, top_k=k) for k in (5, 10)},
        "Three levels": as_in_paper(learner, top_k=(3, 5, 10)),
        "Sub-classes found, not given": as_in_paper(learner, given=False),
        "No sub-classes": as_in_paper(learner, given=False, n_subclasses=1),
        "No clustering": as_in_paper(learner, n_clusters=1),
        "No border cells": as_in_paper(learner, border=0),
        "No reduced feature set": as_in_paper(learner, n_features=1_000),
        "No error classifier": as_in_paper(learner, error_classifier=False),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds tables/")
    parser.add_argument("--network", action="store_true", help="neural networks, not trees")
    arguments = parser.parse_args()
    learner = NETWORK if arguments.network else TREE
    for name, positive in POSITIVE.items():
        table = Table.read(arguments.data, name)
        rows = [
            [title, *each.scores(table, positive), each.megabytes(table)]
            for title, each in table_1(learner).items()
        ]
        print_table(f"{name}: Table 1", ["Learner", *SCORES, "Fit, s", "Added MB"], rows)
        rows = [[title, *each.scores(table, positive)] for title, each in figures(learner).items()]
        print_table(f"{name}: Figures 4 and 5", ["Setting", *SCORES, "Fit, s"], rows)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
