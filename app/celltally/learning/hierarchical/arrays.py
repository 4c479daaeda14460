"""The kinds of array that the parts pass to each other."""

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float32]
Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
