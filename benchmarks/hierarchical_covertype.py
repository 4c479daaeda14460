"""Chou and Shapiro's public benchmark: fitted on the train and validation rows.

python -m benchmarks.hierarchical_covertype DATA
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import BaggingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

from benchmarks.hierarchical_tables import Table, timed_fit
from benchmarks.paper import print_table
from celltally.learning import HierarchicalClassifier

TREE = DecisionTreeClassifier(random_state=0)
MODELS = {
    "One tree": TREE,
    "Ten bagged trees": BaggingClassifier(TREE, random_state=0),
    "Forest of 100 trees": RandomForestClassifier(random_state=0),
    "Hierarchical, single trees as components": HierarchicalClassifier(TREE),
    "The same, logistic super-classifier": HierarchicalClassifier(
        TREE, LogisticRegression(max_iter=500)
    ),
    "The same, one tree as super-classifier": HierarchicalClassifier(TREE, TREE),
    "Hierarchical, default": HierarchicalClassifier(),
}


def under_own_priors(probabilities: NDArray[Any], trained: NDArray[Any]) -> NDArray[Any]:
    """EM on the unlabelled rows (Saerens, Latinne and Decaestecker 2002)."""
    ratios, priors = probabilities / trained, trained
    for _ in range(100):
        priors = priors * (ratios.T @ (1 / (ratios @ priors))) / len(ratios)
    return np.asarray(ratios * priors)


def measure(model: Any, table: Table) -> list[str]:
    labels, test = table.text["label"], table.text["split"] == "test"
    seconds = timed_fit(model, table.features[~test], labels[~test])
    plain = model.predict_proba(table.features[test])
    adjusted = under_own_priors(plain, np.mean(labels[~test, None] == model.classes_, axis=0))
    right = [model.classes_[each.argmax(axis=1)] == labels[test] for each in (plain, adjusted)]
    return [*(f"{100 * each.mean():.2f}" for each in right), f"{seconds:.1f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds tables/")
    table = Table.read(parser.parse_args().data, "covertype")
    with threadpool_limits(1):
        rows = [[name, *measure(model, table)] for name, model in MODELS.items()]
    print_table("covertype", ["Learner", "Accuracy", "With priors re-estimated", "Fit, s"], rows)


if __name__ == "__main__":
    main()
