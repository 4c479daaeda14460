"""The geometry of the charts that templates/charts.html draws."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar

from celltally.web.pages import wording

MOST_STEPS = 5


@dataclass(frozen=True)
class Axis:
    title: str
    ticks: Sequence[float]  # the first and the last are its ends
    write: Callable[[float], str]

    def along(self, value: float) -> float:
        """0 at its start and 1 at its end."""
        return (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])


def count_axis(title: str, largest: int) -> Axis:
    return Axis(title, _round_ticks(0, max(largest, 1)), lambda tick: wording.number(int(tick)))


def share_axis(title: str, shares: Iterable[float] = (0,)) -> Axis:
    """Ends at 100%, and spans at least 20 points, so that noise does not look like a trend."""
    ticks = _round_ticks(100 * min([*shares, 0.8]), 100)
    return Axis(title, [tick / 100 for tick in ticks], wording.threshold)


def rising_share_axis(title: str, shares: Iterable[float]) -> Axis:
    """Starts at 0% and ends just above the largest, so that a rare stage can be seen."""
    ticks = _round_ticks(0, round(100 * max([*shares, 0.01]), 6))
    return Axis(title, [tick / 100 for tick in ticks], wording.threshold)


def _round_ticks(low: float, high: float) -> range:
    steps = (digit * 10**power for power in range(18) for digit in (1, 2, 5))
    step = next(step for step in steps if step * MOST_STEPS >= high - low)
    return range(math.floor(low / step) * step, math.ceil(high / step) * step + 1, step)


@dataclass(frozen=True)
class Plot:
    """Turns values into SVG coordinates."""

    across: Axis
    up: Axis

    width: ClassVar = 540
    height: ClassVar = 270
    left: ClassVar = 58
    right: ClassVar = 518
    top: ClassVar = 14
    bottom: ClassVar = 226

    def x(self, value: float) -> float:
        return round(self.left + self.across.along(value) * (self.right - self.left), 1)

    def y(self, value: float) -> float:
        return round(self.bottom - self.up.along(value) * (self.bottom - self.top), 1)

    def points(self, xs: Iterable[float], ys: Iterable[float]) -> str:
        return " ".join(f"{self.x(x)},{self.y(y)}" for x, y in zip(xs, ys, strict=True))
