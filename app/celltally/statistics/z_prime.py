"""How well a plate's controls are told apart (Zhang, Chung and Oldenburg 1999)."""

from collections.abc import Sequence

import numpy as np

FEWEST_WELLS = 2  # of each control


def z_prime(positive: Sequence[float], negative: Sequence[float]) -> float | None:
    """At most 1; above 0.5 is a good assay. None where the two means are the same."""
    window = abs(np.mean(positive) - np.mean(negative))
    spread = np.std(positive, ddof=1) + np.std(negative, ddof=1)
    return float(1 - 3 * spread / window) if window > 1e-12 else None
