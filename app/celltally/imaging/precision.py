"""Thresholds and features are held in single precision."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

LARGEST = float(np.finfo(np.float32).max)


def within_float32(plane: NDArray[Any]) -> NDArray[Any]:
    """Clip a double-precision image, such as one that marks "no data" with its lowest value."""
    too_wide = plane.dtype.kind == "f" and plane.dtype.itemsize > 4
    return np.asarray(plane.clip(-LARGEST, LARGEST)) if too_wide else plane
