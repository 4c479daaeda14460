"""The paper's two thresholds: which predictions are accepted, and which go to people."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from celltally.errors import InputError

SOURCES = ("human", "auto", "provisional", "uncertain", "none")


@dataclass(frozen=True)
class Thresholds:
    accept: float = 0.90
    review: float = 0.80

    def __post_init__(self) -> None:
        if not 0 <= self.review <= self.accept <= 1:
            raise InputError(
                "Thresholds lie between 0 and 1, and the one for review may not be above the one "
                f"for accepting; got {self.review} for review and {self.accept} for accepting."
            )

    def sources(self, confidence: NDArray[np.floating[Any]]) -> NDArray[np.intp]:
        """Indices into SOURCES. Both thresholds are themselves provisional; NaN is "none"."""
        # Python floats are compared at the array's precision, so float32(0.7) is not below 0.7.
        accept, review = float(self.accept), float(self.review)
        steps = (
            (confidence > accept).astype(np.int8) + (confidence >= review) + ~np.isnan(confidence)
        )
        return np.asarray(SOURCES.index("none") - steps, np.intp)  # each is one source up
