"""The default segmentation on stained cells: real smears and crops, and simulated slides.

Run: python -m benchmarks.smears DATA, where DATA holds `red-cells`, `granulocytes` and `pap-smear`.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from tests.trials.labelled_cells import Row
from tests.trials.smear_simulation import Look, cytology, section, smear
from tests.trials.smears import (
    SPOILERS,
    Array,
    f1_by_centre,
    granulocytes,
    pap_smear,
    red_cells,
)

CROWDED = {"cover": 0.5, "closest": 0.8}
SLIDES = {
    "Smear, 5% covered": (smear, Look(cover=0.05)),
    "Smear, 30%": (smear, Look()),
    "Smear, 50%": (smear, Look(**CROWDED)),
    "Smear, 65%": (smear, Look(cover=0.65, closest=0.7)),
    "Smear, 80%": (smear, Look(cover=0.8, closest=0.65)),
    "Smear, 50%, pale, JPEG quality 60": (smear, Look(**CROWDED, stain=0.1, quality=60)),
    "Smear, 50%, noisy and shaded": (smear, Look(**CROWDED, noise=10, shading=0.5)),
    "Smear, 50%, cells of 18 pixels": (smear, Look(**CROWDED, diameter=18)),
    "Smear, 50%, cells of 100 pixels": (smear, Look(**CROWDED, diameter=100)),
    "Cytology, 50%": (cytology, Look(**CROWDED)),
    "Section": (section, Look(**CROWDED)),
}


def _halves(title: str, values: Array, rows: list[Row]) -> str:
    pool = np.array([row["split"] == "pool" for row in rows])
    return f"| {title} | {values[pool].mean():.3f} | {values[~pool].mean():.3f} |"


def report(data: Path) -> Iterator[str]:
    yield "| Measure | Pool | Test |\n| --- | --- | --- |"
    for title, spoil in SPOILERS.items():
        yield _halves(f"Red cells found: {title.lower()}", *red_cells(data / "red-cells", spoil))
    yield _halves("Granulocytes found", *granulocytes(data / "granulocytes"))
    scores, rows = pap_smear(data / "pap-smear")
    for title, values in zip(("cell", "nucleus", "nucleus in a given cell"), scores.T, strict=True):
        yield _halves(f"Pap smear, mean IoU: {title}", values, rows)
    yield "\n| Simulated slide | F1 |\n| --- | --- |"
    for title, (make, look) in SLIDES.items():
        reach = 0.4 * look.diameter * {cytology: 2, section: 0.5}.get(make, 1)
        score = f1_by_centre([make(look, seed) for seed in (10, 11, 12)], reach)
        yield f"| {title} | {score:.3f} |"


if __name__ == "__main__":
    for line in report(Path(sys.argv[1])):
        print(line, flush=True)
