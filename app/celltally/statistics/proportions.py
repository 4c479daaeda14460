"""A share of right answers, with its interval."""

from dataclasses import dataclass
from math import sqrt
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Z = 1.959964
FEWEST = 5  # with fewer answers a percentage says nothing: two of two is not "100%"


@dataclass(frozen=True)
class Proportion:
    right: int
    of: int
    share: float | None  # None where there are too few
    low: float  # Wilson's 95% interval
    high: float

    @classmethod
    def among(cls, answers: NDArray[Any]) -> Self:
        right, count = int(np.count_nonzero(answers)), len(answers)
        middle = (right + Z**2 / 2) / (count + Z**2)
        reach = Z * sqrt(right * (count - right) / max(count, 1) + Z**2 / 4) / (count + Z**2)
        share = right / count if count >= FEWEST else None
        return cls(right, count, share, max(middle - reach, 0.0), min(middle + reach, 1.0))
