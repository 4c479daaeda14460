"""Whether people skip the audits of one stage more than the others, which biases its share.

A skipped cell's stage is unknown, but its prediction is not. Skips at random are predicted like
the answered audits, and skips of one stage like that stage's.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def one_sided_skips(
    predicted: NDArray[Any], answered: NDArray[Any], skipped: NDArray[np.bool_]
) -> NDArray[np.float64]:
    """For each stage, how many skips it takes to explain its excess among their predictions.

    `predicted` and `answered` mark the stages of each audit, as (audits, stages).
    """
    if not skipped.any() or skipped.all():
        return np.full(predicted.shape[1], float(skipped.sum()))
    usual = predicted[~skipped].mean(axis=0)
    recall = ((predicted & answered).sum(axis=0) + usual) / (answered.sum(axis=0) + 1)
    excess = predicted[skipped].mean(axis=0) - usual
    # Where predictions tell nothing of a stage, any excess could mean that all skips are of it.
    return np.asarray(skipped.sum() * np.clip(excess / np.maximum(recall - usual, 1e-9), 0, 1))
