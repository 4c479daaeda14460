"""How often look-alikes share a stage: `python -m benchmarks.likeness DATA SCRATCH`."""

import sys
from pathlib import Path

import numpy as np

from benchmarks.sets import SETS, copy_of, imported, truth_of
from celltally.learning.geometry import squared_distances
from celltally.learning.learners import PRETRAINED
from celltally.learning.lighting import LIGHTING
from celltally.learning.sketching import Basis
from celltally.learning.variety import FITTED_CELLS
from celltally.services import images


def share_alike(points: np.ndarray, stages: np.ndarray) -> float:
    """Of each cell's ten nearest others."""
    distances = squared_distances(np.float32(points), np.float32(points))
    np.fill_diagonal(distances, np.inf)
    return float((stages[np.argpartition(distances, 10)[:, :10]] == stages[:, None]).mean())


def compare(features: np.ndarray, columns: tuple[str, ...], stages: np.ndarray) -> dict[str, float]:
    """Every cell of the set, with a stage of -1 for those that are not in the pool."""
    features, pool = features[:, [not name.startswith(LIGHTING) for name in columns]], stages >= 0
    measured = sum(not name.startswith((LIGHTING, PRETRAINED)) for name in columns)
    sample = features[np.random.default_rng(0).permutation(len(features))[:FITTED_CELLS]]
    standard = np.nan_to_num((features - np.nanmean(features, 0)) / (np.nanstd(features, 0) + 1e-9))
    spaces = {
        "sketches": Basis.of(sample, measured)(features[pool]),
        "exact": standard[pool],
        "sketches, not pretrained": Basis.of(sample[:, :measured], measured)(
            features[pool, :measured]
        ),
        "exact, not pretrained": standard[pool, :measured],
    }
    chance = float(((np.bincount(stages[pool]) / pool.sum()) ** 2).sum())
    return {name: share_alike(points, stages[pool]) for name, points in spaces.items()} | {
        "chance": chance
    }


def main(data: Path, scratch: Path, names: list[str]) -> None:
    for name in names or SETS:
        with copy_of(imported(data, name, scratch)) as lab, lab.site.database.read() as session:
            truth, catalogue = truth_of(lab, data / name), images.catalogue(session, lab.project)
            columns = catalogue.learning_columns(lab.site.folder, True)
            features = catalogue.features(lab.site.folder, np.arange(catalogue.cell_count), columns)
            place = {cell: truth.stages.index(stage) for cell, stage in truth.pool.items()}
            stages = np.array([place.get(int(cell["cell"]), -1) for cell in lab.cells()])
        print(
            name, {way: f"{share:.1%}" for way, share in compare(features, columns, stages).items()}
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
