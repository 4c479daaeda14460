"""Cells that were picked for the queue, on their way from a task to the rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from celltally.storage.catalogue import Ints


@dataclass(frozen=True)
class Picks:
    ordinals: Ints
    reasons: Sequence[str]
    stages: Ints
    confidence: NDArray[np.float32]
    chance: float | None = None  # for audits: each cell's probability in one draw
