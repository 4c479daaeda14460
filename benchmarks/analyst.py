"""CellProfiler Analyst's method, rebuilt: cp-measure's features on our masks, and its forest."""

import subprocess
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestClassifier

from benchmarks.labeller import BUDGETS, Score, score
from benchmarks.sets import Truth
from celltally.services import images
from tests.lab import Lab

CLOSE_CALL = 0.1  # between the two likeliest stages


def cell_ids(truth: Truth) -> list[int]:
    return sorted({*truth.pool, *(cell for cell, _ in truth.test if cell)})


def measured(lab: Lab, truth: Truth, peer_python: str, file: Path) -> NDArray[np.float32]:
    """A row for each of `cell_ids`, measured once by the peer's own Python."""
    if not file.exists():
        cut_outs = {}
        with lab.site.database.read() as session:
            for number, cell_id in enumerate(cell_ids(truth)):
                cell, image = images.get_cell(session, lab.project, cell_id)
                patches = images.patches(session, lab.site.folder, image)
                top, left, bottom, right = patches.boxes[cell.position]
                pixels = images.stored_pixels(image).load(lab.site.folder)
                cut_outs[f"pixels{number}"] = np.array(pixels[:, top:bottom, left:right])
                cut_outs[f"patch{number}"] = np.array(patches.patch(cell.position))
        np.savez(file.with_suffix(".npz"), **cut_outs)
        script = Path(__file__).with_name("peer_features.py")
        subprocess.run([peer_python, script, file.with_suffix(".npz"), file], check=True)
    return np.load(file)


def forests(
    features: NDArray[np.float32], truth: Truth, seed: int
) -> Iterator[RandomForestClassifier]:
    """One at each budget. Cells are picked at random, later among the close calls."""
    rng, ids = np.random.default_rng(seed), cell_ids(truth)
    waiting = rng.permutation([row for row, cell in enumerate(ids) if cell in truth.pool])
    taught = waiting[:0]
    for budget in BUDGETS:
        taught, waiting = np.split(np.append(taught, waiting), [budget])
        forest = RandomForestClassifier(100, random_state=seed)
        yield forest.fit(features[taught], [truth.pool[ids[row]] for row in taught])
        ranked = np.sort(forest.predict_proba(features[waiting]), axis=1)
        margins = np.maximum(ranked[:, -1] - ranked[:, -2], CLOSE_CALL)
        waiting = waiting[np.lexsort((rng.random(len(waiting)), margins))]


def forest_score(
    forest: RandomForestClassifier, features: NDArray[np.float32], truth: Truth
) -> Score:
    probabilities = forest.predict_proba(features)
    calls = zip(
        forest.classes_[probabilities.argmax(axis=1)], probabilities.max(axis=1) > 0.9, strict=True
    )
    return score(truth, dict(zip(cell_ids(truth), calls, strict=True)))
