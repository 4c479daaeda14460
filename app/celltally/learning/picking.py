"""Which of the doubtful cells to show to people next, and why.

Three lists are dealt together: cells near a boundary, likely members of rare stages, and cells
unlike any that are labelled.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from celltally.learning.geometry import squared_distances
from celltally.learning.learners import Classifier, TrainingSet
from celltally.learning.variety import looks, unexplored

Indices = NDArray[np.intp]
SHORTLIST = 600  # of the closest calls, from which the informative cells are chosen
CHOSEN = 150  # of them, with care; a retrain replaces the list long before its end
NEIGHBOURHOOD = 0.1  # the share of the shortlist that a label tells much about
SAME_IMAGE = 0.85  # what is left of a cell's worth after each pick from its image
EXPLORED = 2_500  # cells among which new kinds are looked for
RARE_LABELS, SCARCE_LABELS = 5, 12
RARE_SHARE, NEW_SHARE, NEW_SHARE_IF_MISSING = 0.2, 0.04, 0.16


@dataclass(frozen=True)
class Candidates:
    """Unlabelled cells in random order."""

    features: NDArray[np.float32]
    probabilities: NDArray[Any]
    scores: NDArray[Any]  # as in `Judgement`
    images: NDArray[Any]


def doubtful_cells(
    classifier: Classifier,
    training: TrainingSet,
    cells: Candidates,
    below: float,
    size: int,
    stage_missing: bool,
) -> tuple[Indices, list[str]]:
    """Up to `size` indices of cells with a confidence under `below`, the most useful first.

    `stage_missing` says that the project has a stage with no label yet.
    """
    doubtful = np.flatnonzero(cells.probabilities.max(axis=1) < float(below))
    if doubtful.size == 0:
        return doubtful, []
    counts = np.unique(training.stages[training.fine], return_counts=True)[1]
    new_share = NEW_SHARE_IF_MISSING if stage_missing else NEW_SHARE
    lists = {
        "uncertain": (
            1 - RARE_SHARE - new_share,
            _informative(classifier, training, cells, doubtful),
        ),
        "rare": (RARE_SHARE, doubtful[_rare(cells.scores[doubtful], counts)]),
        "new": (new_share, _new(training, cells, doubtful[:EXPLORED], round(new_share * CHOSEN))),
    }
    picks = np.concatenate([picks for _, picks in lists.values()])
    turns = np.concatenate([(np.arange(len(p)) + 0.5) / share for share, p in lists.values()])
    reasons = np.repeat(list(lists), [len(picks) for _, picks in lists.values()])
    dealt = np.argsort(turns, kind="stable")
    dealt = dealt[np.sort(np.unique(picks[dealt], return_index=True)[1])][:size]
    return picks[dealt], reasons[dealt].tolist()


def _informative(
    classifier: Classifier, training: TrainingSet, cells: Candidates, doubtful: Indices
) -> Indices:
    ranked = np.sort(cells.scores[doubtful], axis=1)
    margins = ranked[:, -1] - ranked[:, -2]
    order = np.argsort(margins, kind="stable")
    shortlist = doubtful[order[:SHORTLIST]]
    points, labelled = (
        classifier.space(cells.features[shortlist]),
        classifier.space(training.features),
    )
    chosen = _cover(
        points, labelled, (1 - margins[order[:SHORTLIST]]) ** 2, cells.images[shortlist]
    )
    return np.append(shortlist[chosen], np.delete(doubtful[order], chosen))


def _cover(
    points: NDArray[Any], labelled: NDArray[Any], worth: NDArray[Any], images: NDArray[Any]
) -> Indices:
    """Each pick is the cell that stands for the most doubt that no label or pick stands for yet."""
    distances = squared_distances(points, points)
    reach = float(np.quantile(distances, NEIGHBOURHOOD)) + 1e-6
    likeness, worth = np.exp(-distances / reach), worth.astype(np.float32)
    covered = np.exp(-squared_distances(points, labelled).min(axis=1) / reach)
    appeal = worth.copy()
    picks: list[int] = []
    for _ in range(min(CHOSEN, len(points))):
        gains = (np.maximum(likeness - covered, 0) @ worth + 1e-6) * appeal
        gains[picks] = -1
        picks.append(int(gains.argmax()))
        covered = np.maximum(covered, likeness[picks[-1]])
        appeal[images == images[picks[-1]]] *= SAME_IMAGE
    return np.array(picks, np.intp)


def _rare(probabilities: NDArray[Any], counts: NDArray[Any]) -> Indices:
    """The likeliest cells of each stage that has few labels, the stage with the fewest first."""
    scarce = (counts < RARE_LABELS) | (counts < min(SCARCE_LABELS, counts.mean() / 2))
    stages = [stage for stage in np.argsort(counts, kind="stable") if scarce[stage]]
    likeliest = np.argsort(-probabilities[:, stages], axis=0, kind="stable")
    return likeliest[: round(RARE_SHARE * CHOSEN)].ravel()


def _new(training: TrainingSet, cells: Candidates, doubtful: Indices, size: int) -> Indices:
    labelled = training.features[:: 1 + len(training.features) // EXPLORED]
    points = looks(np.vstack([cells.features[doubtful], labelled]), for_novelty=True)
    return doubtful[unexplored(points[: len(doubtful)], points[len(doubtful) :], size)]
