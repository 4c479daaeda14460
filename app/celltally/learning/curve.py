"""How accuracy grew with the number of labels."""

import numpy as np

from celltally.learning.discriminant import Discriminant
from celltally.learning.geometry import Scale
from celltally.learning.held_out import assign_folds
from celltally.learning.learners import TrainingSet

SHARES = (1 / 8, 1 / 4, 1 / 2, 1)
FOLDS = 4
STEADY_LABELS = 1_200  # with fewer, several shuffles are averaged, as one is too noisy
MOST_SHUFFLES = 3


def learning_curve(training: TrainingSet) -> list[tuple[int, float]]:
    """Held-out accuracy after so many labels, of the linear view alone, which is quick to refit.

    Every point is scored on the same cells. Earlier models' own scores would not compare, as the
    queue makes later labels harder.
    """
    measured = training.features[:, : training.measured]
    features, stages = Scale.of(measured)(measured), training.stages
    rng, shuffles = (
        np.random.RandomState(training.seed),
        min(1 + STEADY_LABELS // len(stages), MOST_SHUFFLES),
    )
    splits = [
        (rng.permutation(np.flatnonzero(folds != fold)), folds == fold)
        for folds in (assign_folds(stages, training.images, FOLDS, rng) for _ in range(shuffles))
        for fold in np.unique(folds)
    ]
    curve, linear = [], Discriminant(features[:0], training.measured)
    for share in SHARES:
        trials = [(pool[: round(share * len(pool))], held) for pool, held in splits]
        if all(len(np.unique(stages[rows])) > 1 for rows, _ in trials):
            right = [
                linear.fit(features[rows], stages[rows]).predict(features[held]) == stages[held]
                for rows, held in trials
            ]
            size = round(np.mean([len(rows) for rows, _ in trials]))
            curve.append((size, float(np.concatenate(right).mean())))
    return curve
