"""Whole columns of numbers as text. Looking up their halves is far faster than formatting each."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

Texts = NDArray[np.object_]


def texts(values: NDArray[Any], write: Callable[[Any], str] = str) -> Texts:
    """Each distinct value is written once."""
    distinct, places = np.unique(values, return_inverse=True)
    return np.array(list(map(write, distinct.tolist())), object)[places]


def two_decimals(values: NDArray[np.float64]) -> tuple[Texts, Texts]:
    """Joined, the halves are `str(round(value, 2))`."""
    whole, hundredths = np.divmod(np.rint(np.abs(values) * 100).astype(np.int64), 100)
    heads = texts(np.where(values < 0, ~whole, whole), lambda n: f"-{~n}" if n < 0 else str(n))
    return heads, texts(hundredths, lambda n: str(n / 100)[1:])


def seven_decimals(shares: NDArray[np.float32]) -> tuple[Texts, Texts]:
    """Joined, the halves are `f"{share:.7f}"`, or nothing for NaN."""
    missing = np.isnan(shares)
    digits = np.rint(np.nan_to_num(shares).astype(np.float64) * 1e7).astype(np.int64)
    heads = texts(np.where(missing, -1, digits // 10_000), lambda n: f"{n / 1000:.3f}" * (n >= 0))
    return heads, _four_digits()[np.where(missing, -1, digits % 10_000)]


@cache
def _four_digits() -> Texts:
    return np.array([*(f"{n:04}" for n in range(10_000)), ""], object)
