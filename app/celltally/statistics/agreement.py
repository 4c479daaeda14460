"""How far two people's labels of the same cells agree."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from celltally.statistics.proportions import Proportion


@dataclass(frozen=True)
class Agreement:
    same: Proportion
    # Cohen's kappa, and the interval of `same` on its scale. None if there are too few cells, or
    # if both people used one and the same stage throughout.
    kappa: float | None
    low: float | None
    high: float | None

    @classmethod
    def of(cls, first: NDArray[Any], second: NDArray[Any]) -> Self:
        same = Proportion.among(first == second)
        chance = sum(np.mean(first == s) * np.mean(second == s) for s in np.unique(first))
        if same.share is None or chance == 1:
            return cls(same, None, None, None)
        beyond = ((share - chance) / (1 - chance) for share in (same.share, same.low, same.high))
        return cls(same, *(max(float(each), -1.0) for each in beyond))


def specific_agreement(first: NDArray[np.bool_], second: NDArray[np.bool_]) -> float | None:
    """When one person gave a stage, how often the other did too."""
    given = int(first.sum() + second.sum())
    return 2 * int((first & second).sum()) / given if given else None
