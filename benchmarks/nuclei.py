"""F1 of the default segmentation on real nuclei, as they are and spoilt in several ways.

Run: python -m benchmarks.nuclei DATA, where DATA holds the folders `nuclei` and `cell-cycle`.
"""

import sys
from pathlib import Path

import numpy as np

from celltally.imaging.segmentation.choices import Choices
from tests.trials.labelled_cells import read_rows
from tests.trials.nuclei import (
    SPOILERS,
    central_cells,
    f1,
    load,
    score,
)


def report_central_cells(folder):
    rows = read_rows(folder / "labels.csv")
    found, pool = central_cells(folder, rows), np.array([row["split"] == "pool" for row in rows])
    print("\n| Crops | Pool | Test |\n| --- | --- | --- |")
    print(f"| Central cells found | {found[pool].mean():.3f} | {found[~pool].mean():.3f} |")


def report(name, counts):
    print(f"| {name} | {f1(counts):.3f} | {f1(counts[::2]):.3f} | {f1(counts[1::2]):.3f} |")


def main(data):
    pairs, rng = load(data), np.random.default_rng(0)
    print("| Fields | All | Even | Odd |\n| --- | --- | --- | --- |")
    report("As they are, in one import", score(pairs))
    report("Each imported alone", score(pairs, alone=True))
    for name, spoil in SPOILERS.items():
        report(name, score([spoil(*pair, rng) for pair in pairs]))
    report("The paper's method, in one import", score(pairs, Choices(method="paper")))
    report("The paper's method, each alone", score(pairs, Choices(method="paper"), alone=True))
    report_central_cells(data / "cell-cycle")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
