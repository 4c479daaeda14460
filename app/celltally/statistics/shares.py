"""A stage's share of a group of cells."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Shares:
    """Arrays of groups × stages. `fraction` is NaN where no cell of the group has a stage."""

    fraction: NDArray[np.float64]
    low: NDArray[np.float64]
    high: NDArray[np.float64]


def plain_shares(
    called: NDArray[Any],
    among: NDArray[Any],
    labelled: NDArray[Any],
    others: NDArray[Any],
    unlabelled: NDArray[Any],
) -> Shares:
    """The share `called / among`, within bounds that assume nothing about the model.

    People gave this stage to `labelled` cells and another stage to `others`. At one extreme none
    of the `unlabelled` cells has the stage, and at the other they all do.
    """
    total = labelled + others + unlabelled
    with np.errstate(invalid="ignore"):
        return Shares(
            fraction=called / among,
            low=np.nan_to_num(labelled / total, nan=0.0),
            high=np.nan_to_num((labelled + unlabelled) / total, nan=1.0),
        )
