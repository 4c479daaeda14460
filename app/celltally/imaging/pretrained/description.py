"""From portraits with any number of channels to a fixed number of columns."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from celltally.imaging.pretrained.network import Network

COLUMNS = 384


def describe(network: Network, portraits: NDArray[np.float32]) -> NDArray[np.float16]:
    """(cells, channels, side, side) to (cells, COLUMNS). Channels are shown three at a time."""
    total = np.zeros((len(portraits), COLUMNS), np.float32)
    channels = portraits.shape[1]
    for first in range(0, channels, 3):
        shown = portraits[:, np.resize(np.arange(first, min(first + 3, channels)), 3)]
        activity = network(shown) + network(shown[:, :, ::-1, ::-1])  # upright is a close call
        total += activity @ _projection(first, activity.shape[1])
    return total.astype(np.float16)


@cache
def _projection(seed: int, size: int) -> NDArray[np.float32]:
    """Random directions keep distances, and need no fitting that later images could outdate."""
    # NumPy promises this generator's numbers for good, and stored descriptions depend on them.
    directions = np.random.RandomState(seed).standard_normal((size, COLUMNS))
    q, r = np.linalg.qr(directions)
    return np.asarray(q * np.sign(np.diag(r)), np.float32)
