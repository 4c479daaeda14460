"""Counts over time: a panel for each stage and one for the cells, with a line for each group."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from celltally.formats.exports.figures import panel_grid, wrapped

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# After Okabe and Ito, with grey first for the control. They show on white and on dark.
COLOURS = ("#7a828c", "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00")
MARKERS = "os^Dv<>PX*h"
MOST_MARKERS = 20  # on one line


@dataclass(frozen=True)
class Line:
    name: str
    points: Sequence[tuple[float, float, float, float]]  # time, value, and its low and high

    @property
    def columns(self) -> list[list[float]]:
        return [[point[part] for point in self.points] for part in range(4)]


@dataclass(frozen=True)
class Panel:
    title: str
    of_shares: bool
    lines: Sequence[Line]


def over_time(figure: Figure, panels: Sequence[Panel], time_title: str) -> None:
    grid = panel_grid(figure, len(panels), *((1, 0.5) if len(panels) == 1 else (2, 0.7)))
    for axes, panel in zip(grid, panels, strict=True):
        _panel(axes, panel)
        axes.set_xlabel(time_title)
        axes.locator_params(axis="x", integer=True)
    names = [wrapped(line.name, 30) for line in panels[-1].lines]
    figure.set_figheight(figure.get_figheight() + 0.25 * -(-len(names) // 3))
    if names:
        figure.legend(grid[-1].get_lines(), names, loc="outside upper center", ncols=3)


def _panel(axes: Axes, panel: Panel) -> None:
    from matplotlib.ticker import PercentFormatter

    for number, line in enumerate(panel.lines):
        times, values, lows, highs = line.columns
        colour, marker = COLOURS[number % len(COLOURS)], MARKERS[number % len(MARKERS)]
        every = 1 + len(times) // MOST_MARKERS
        axes.plot(times, values, color=colour, lw=1.3, marker=marker, ms=3.5, markevery=every)
        if len(panel.lines) <= len(COLOURS):  # more bands would hide each other
            axes.fill_between(times, lows, highs, color=colour, alpha=0.15, lw=0)
    axes.set_title(wrapped(panel.title, 40), size=9, y=1)  # or it measures every tick to clear it
    axes.set_ylim(0, max(axes.get_ylim()[1] * 1.05, 0.01))
    if panel.of_shares:
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.set(ylabel="Share of the cells", ylim=(0, min(1.0, axes.get_ylim()[1])))
