"""Long lists, a page at a time."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Page:
    number: int
    last: int
    items: slice


def page_of(total: int, wanted: int, size: int) -> Page:
    """The nearest page that exists."""
    last = max(1, math.ceil(total / size))
    number = min(max(wanted, 1), last)
    return Page(number, last, slice((number - 1) * size, number * size))
