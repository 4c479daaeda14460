"""The three experiments of He, Huang, Metaxas and Ying, printed as Markdown tables.

python -m benchmarks.paper DATA
"""

import argparse
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from celltally.learning.paper import paper_combiner
from celltally.learning.thresholds import Thresholds
from tests.trials import labelled_cells, translocation
from tests.trials.labelled_cells import LabelledCells
from tests.trials.paper_features import seven_features

LABELLED, UNLABELLED, RUNS, SHOWN_RUNS = 35, 100, 20, 5

Run = dict[str, float]


@dataclass(frozen=True, eq=False)
class Experiment:
    """One set of cells, and the features that the learner may use."""

    title: str
    cells: LabelledCells
    names: tuple[str, ...]

    def run(self, seed: int) -> Run:
        pool = np.flatnonzero(self.cells.in_pool & self.cells.found)
        drawn = np.random.default_rng(seed).permutation(pool)[: LABELLED + UNLABELLED]
        labelled, unlabelled = drawn[:LABELLED], drawn[LABELLED:]
        model = self.fit(labelled, self.cells.stages[labelled])
        return (
            self.combinations(model)
            | self.confident_cells(model)
            | self.more_labels(model, labelled, unlabelled)
        )

    def combinations(self, model: Any) -> Run:
        test = self.cells.features[self.test]
        binary, grey = (
            self.accuracy(estimator.predict(test[:, columns]))
            for estimator, columns in zip(model.estimators_, model.views_, strict=True)
        )
        product = self.accuracy(model.set_params(rule="product").predict(test))
        bayes = self.accuracy(model.set_params(rule="bayes").predict(test))
        return {"binary": binary, "grey": grey, "product": product, "bayes": bayes}

    def confident_cells(self, model: Any) -> Run:
        test = self.cells.features[self.test]
        sure = model.predict_proba(test).max(axis=1) > Thresholds().accept
        right = model.predict(test) == self.cells.stages[self.test]
        return {"sure": self.percent(sure), "sure and right": self.percent(sure & right)}

    def more_labels(
        self, model: Any, labelled: NDArray[np.intp], unlabelled: NDArray[np.intp]
    ) -> Run:
        """Table 3: (b) asks about the doubtful cells and accepts the sure ones; (c) asks all."""
        features, truth = self.cells.features, self.cells.stages
        confidence = model.predict_proba(features[unlabelled]).max(axis=1)
        asked = unlabelled[confidence < Thresholds().review]
        sure = confidence > Thresholds().accept
        believed = truth.copy()
        believed[unlabelled[sure]] = model.predict(features[unlabelled])[sure]
        some = np.concatenate([labelled, asked, unlabelled[sure]])
        every = np.concatenate([labelled, unlabelled])
        b, c = self.fit(some, believed[some]), self.fit(every, truth[every])
        b, c = (self.accuracy(fitted.predict(features[self.test])) for fitted in (b, c))
        return {"b": b, "asked": len(asked), "c": c}

    def fit(self, rows: NDArray[np.intp], stages: NDArray[Any]) -> Any:
        return paper_combiner(self.names).fit(self.cells.features[rows].astype(float), stages)

    @property
    def test(self) -> NDArray[np.bool_]:
        return ~self.cells.in_pool & self.cells.found

    def accuracy(self, predicted: NDArray[Any]) -> float:
        return self.percent(predicted == self.cells.stages[self.test])

    def percent(self, hits: NDArray[np.bool_]) -> float:
        """Of all test cells, so that one which was not found counts as wrong."""
        return float(100 * hits.sum() / np.sum(~self.cells.in_pool))


def experiments(data: Path) -> Iterable[Experiment]:
    for cells in (
        labelled_cells.simulated(),
        labelled_cells.cell_cycle(data / "cell-cycle"),
        labelled_cells.granulocytes(data / "granulocytes"),
        *labelled_cells.pap_smear(data / "pap-smear"),
    ):
        print(f"{cells.title}: {cells.found.sum()} of {len(cells.found)} cells have an outline")
        yield Experiment(
            f"{cells.title} | seven", cells, seven_features(cells.names, cells.grey_channel)
        )
        yield Experiment(f"{cells.title} | all", cells, cells.names)


def mean(runs: Sequence[Run], key: str) -> float:
    return float(np.mean([run[key] for run in runs]))


def gain(runs: Sequence[Run], better: str, worse: str) -> str:
    """The mean paired difference and its standard error."""
    gains = [run[better] - run[worse] for run in runs]
    return f"{np.mean(gains):+.1f} ± {np.std(gains, ddof=1) / len(gains) ** 0.5:.1f}"


def table_2(runs: Sequence[Run]) -> list[str]:
    means = [f"{mean(runs, key):.1f}" for key in ("binary", "grey", "product", "bayes")]
    return [*means, gain(runs, "bayes", "product")]


def above_accept(runs: Sequence[Run]) -> list[str]:
    right = 100 * mean(runs, "sure and right") / mean(runs, "sure")
    return [f"{value:.1f}" for value in (mean(runs, "sure"), right, mean(runs, "bayes"))]


def table_3_means(runs: Sequence[Run]) -> list[str]:
    return [
        *(f"{mean(runs, key):.1f}" for key in ("bayes", "b", "asked", "c")),
        gain(runs, "b", "c"),
    ]


def table_3_runs(runs: Sequence[Run]) -> list[str]:
    return ["{bayes:.1f} / {b:.1f} ({asked}) / {c:.1f}".format(**run) for run in runs[:SHOWN_RUNS]]


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(f"\n{title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(row), "|")


TABLES = (
    ("Table 2", ["Binary", "Grey", "Product", "Bayes", "Bayes − product"], table_2),
    ("Above 0.90", ["Share above 0.90", "Right, of those", "Right, of all"], above_accept),
    ("Table 3, mean", ["(a)", "(b)", "Asked in (b)", "(c)", "(b) − (c)"], table_3_means),
    ("Table 3, (a) / (b) (asked) / (c)", [f"Run {n + 1}" for n in range(SHOWN_RUNS)], table_3_runs),
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the labelled sets")
    data = parser.parse_args().data
    results = {each.title: [each.run(seed) for seed in range(RUNS)] for each in experiments(data)}
    for title, columns, summarise in TABLES:
        rows = [[name, *summarise(runs)] for name, runs in results.items()]
        print_table(title, ["Cells", "Features", *columns], rows)
    rows = list(translocation.positive_shares(data / "translocation-plate"))
    print_table("Translocation", ["Features", "Untreated", "Positive controls"], rows)


if __name__ == "__main__":
    main()
