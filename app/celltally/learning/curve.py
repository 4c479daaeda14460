"""How accuracy grew with the number of labels."""

import numpy as np

from celltally.learning import members
from celltally.learning.geometry import Scale
from celltally.learning.held_out import assign_folds
from celltally.learning.learners import PRETRAINED, TrainingSet

SHARES = (1 / 8, 1 / 4, 1 / 2, 1)
FOLDS = 4


def learning_curve(training: TrainingSet) -> list[tuple[int, float]]:
    """Held-out accuracy after so many labels, of the linear view alone, which is quick to refit.

    Every point is scored on the same cells. Earlier models' own scores would not compare, as the
    queue makes later labels harder.
    """
    measured = training.features[:, [not name.startswith(PRETRAINED) for name in training.names]]
    features, stages = Scale.of(measured)(measured), training.stages
    rng = np.random.RandomState(training.seed)
    folds = assign_folds(stages, training.images, FOLDS, rng)
    pools = {fold: rng.permutation(np.flatnonzero(folds != fold)) for fold in np.unique(folds)}
    curve = []
    for share in SHARES:
        taught = {fold: pool[: round(share * len(pool))] for fold, pool in pools.items()}
        if all(len(np.unique(stages[rows])) > 1 for rows in taught.values()):
            right = [
                members.linear().fit(features[rows], stages[rows]).predict(features[folds == fold])
                == stages[folds == fold]
                for fold, rows in taught.items()
            ]
            size = round(np.mean([len(rows) for rows in taught.values()]))
            curve.append((size, float(np.concatenate(right).mean())))
    return curve
