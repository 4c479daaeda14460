"""The figures that people download, drawn from plain numbers. Shares run from 0 to 1."""

from __future__ import annotations

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from celltally.formats.wells import row_name
from celltally.formats.xml_text import writable

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

WIDTH = 7.2  # inches: two columns of a journal
INK, PALE = "#22262b", "#d5d8dd"
Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Series:
    """A stage."""

    name: str
    colour: str


@dataclass(frozen=True)
class Group:
    name: str
    cells: int


@dataclass(frozen=True)
class Estimate:
    share: float | None
    low: float
    high: float
    replicates: Sequence[float]


@dataclass(frozen=True)
class Plate:
    name: str
    shape: tuple[int, int]
    values: Mapping[tuple[int, int], float | None]  # by row and column; None: imaged, but no value
    excluded: Sequence[tuple[int, int]]


@dataclass(frozen=True)
class Curve:
    title: str
    unit: str
    points: Sequence[tuple[float, float]]  # dose and share
    baseline: float | None  # the share with no dose, which a log axis has no place for
    line: Sequence[tuple[float, float]]  # empty if the fit was declined
    ec50: tuple[float, float, float] | None  # with its interval


def message(figure: Figure, text: str) -> None:
    """In place of a figure that has nothing to show."""
    figure.set_size_inches(WIDTH, 1.2)
    figure.text(0.5, 0.6, writable(text), ha="center", va="center")


def stacked_bars(
    figure: Figure, groups: Sequence[Group], stages: Sequence[Series], shares: Floats
) -> None:
    """`shares` is groups × stages."""
    from matplotlib.collections import PolyCollection

    names = [wrapped(stage.name, 40) for stage in stages]
    columns = max(1, min(len(stages), 90 // (max(map(len, names)) + 8)))
    axes = _rows(figure, groups, 0.3 * -(-len(stages) // columns))
    ends, handles = np.cumsum(shares, axis=1), []
    for stage, widths, right in zip(stages, shares.T, ends.T, strict=True):
        boxes = [_box(y, b - w, b) for y, (w, b) in enumerate(zip(widths, right, strict=True))]
        bars = PolyCollection(boxes, facecolors=stage.colour, edgecolors="white", linewidths=0.6)
        handles.append(axes.add_collection(bars, autolim=False))
        for y in np.flatnonzero(widths >= 0.08).tolist():
            middle, ink = right[y] - widths[y] / 2, _ink_on(stage.colour)
            look: dict[str, Any] = {"size": 8, "color": ink, "in_layout": False}  # inside its bar
            axes.text(middle, y, f"{widths[y]:.0%}", ha="center", va="center", **look)
    axes.set(xlim=(0, 1), xlabel="Share of the cells")
    figure.legend(handles, names, loc="outside upper center", ncols=columns)


def replicate_points(
    figure: Figure, groups: Sequence[Group], stage: Series, estimates: Sequence[Estimate]
) -> None:
    axes = _rows(figure, groups, 0.3)
    known = [(y, e) for y, e in enumerate(estimates) if e.share is not None]
    places = [y for y, _ in known]
    axes.hlines(places, [e.low for _, e in known], [e.high for _, e in known], INK, lw=1.2)
    means = np.array([e.share for _, e in known])
    axes.plot(means, places, "|", color=INK, ms=11, mew=2, clip_on=False)
    points = [
        (share, y + 0.4 * ((n + 0.5) / len(e.replicates) - 0.5))  # spread out, so none is hidden
        for y, e in known
        for n, share in enumerate(e.replicates)
    ]
    _dots(axes, points, stage.colour)
    axes.set_xlabel("Share of the cells")
    axes.set_title(wrapped(stage.name, 50), y=1)
    axes.set_xlim(0, min(1.0, max(axes.get_xlim()[1], 0.01)))
    axes.grid(axis="x")


def plate_heatmap(figure: Figure, plates: Sequence[Plate], stage: Series | None) -> None:
    """Of a stage's share, or with none of the number of cells. All plates have one scale."""
    from matplotlib.ticker import MaxNLocator, PercentFormatter

    top = max((v for plate in plates for v in plate.values.values() if v), default=1)
    abreast = 1 if len(plates) <= 2 else 2
    panels = panel_grid(figure, len(plates), abreast, 0.62)
    for axes, plate in zip(panels, plates, strict=True):
        mesh = _wells(axes, plate, top, step=-(-plate.shape[1] * abreast // 24))
    bar = figure.colorbar(mesh, ax=panels, shrink=min(0.8, 3.5 / figure.get_figheight()))
    bar.set_label(f"Share of {wrapped(stage.name, 40)}" if stage else "Cells")
    if stage:
        bar.formatter = PercentFormatter(1)
    else:
        bar.locator = MaxNLocator(integer=True)


def dose_curves(figure: Figure, curves: Sequence[Curve], stage: Series) -> None:
    from matplotlib.ticker import NullFormatter, PercentFormatter

    panels = panel_grid(figure, len(curves), *((1, 0.5) if len(curves) == 1 else (2, 0.85)))
    for axes, curve in zip(panels, curves, strict=True):
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        _curve(axes, curve, stage)


def _curve(axes: Axes, curve: Curve, stage: Series) -> None:
    _dots(axes, curve.points, stage.colour)
    if curve.baseline is not None:
        axes.axhline(curve.baseline, color=INK, lw=0.8, ls=":")
    if curve.line:
        axes.plot(*np.transpose(curve.line), color=INK, lw=1.3)
    axes.set_xlim(axes.get_xlim())  # a wide interval must not squeeze the data
    if curve.ec50:
        axes.axvspan(*curve.ec50[1:], color=PALE, alpha=0.6, lw=0, zorder=0)
        axes.axvline(curve.ec50[0], color=INK, lw=0.8, ls="--")
    axes.set_title("\n".join(wrapped(line, 46) for line in curve.title.splitlines()), size=9, y=1)
    axes.set_xlabel(wrapped(f"Dose ({curve.unit})" if curve.unit else "Dose", 40))
    axes.set_ylabel(f"Share of {wrapped(stage.name, 30)}")
    axes.set_ylim(0, min(1.0, max(axes.get_ylim()[1], 0.01)))


def _wells(axes: Axes, plate: Plate, top: float, step: int) -> Any:
    """`step` thins out the names of the rows and columns."""
    from matplotlib.collections import PolyCollection

    (rows, columns), values = plate.shape, plate.values
    shown = {well: v for well, v in values.items() if v is not None and well not in plate.excluded}

    def draw(wells: Any, **look: Any) -> Any:
        boxes = [_box(row, column - 0.45, column + 0.45, 0.45) for row, column in wells]
        return axes.add_collection(PolyCollection(boxes, linewidths=0.4, **look), autolim=False)

    draw(product(range(1, rows + 1), range(1, columns + 1)), facecolors="white", edgecolors=PALE)
    draw(sorted(values.keys() - shown.keys()), facecolors=PALE)
    for row, column in plate.excluded:
        axes.plot(column, row, "x", color=INK, ms=min(9, 90 / columns))
    across, down = range(1, columns + 1, step), range(1, rows + 1, step)
    axes.set_xticks(across, map(str, across), size=7)
    axes.set_yticks(down, map(row_name, down), size=7)
    axes.set(xlim=(0.5, columns + 0.5), ylim=(rows + 0.5, 0.5), aspect=1, frame_on=False)
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    axes.set_title(wrapped(plate.name, 40))
    return draw(shown, array=list(shown.values()), cmap="viridis", clim=(0, top))


def _rows(figure: Figure, groups: Sequence[Group], headroom: float) -> Axes:
    """A row for each group, with its number of cells: a toxic dose changes the denominator."""
    from matplotlib.ticker import PercentFormatter

    names = [wrapped(group.name, 34) for group in groups]
    pitch = 0.12 + 0.16 * max(name.count("\n") + 1 for name in names)
    figure.set_size_inches(WIDTH, 1.1 + headroom + pitch * len(groups))
    axes = figure.add_subplot(ylim=(len(groups) - 0.5, -0.5))
    axes.set_yticks(range(len(groups)), names)
    axes.tick_params(axis="y", length=0, pad=7)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    beside = axes.get_yaxis_transform()
    for y, group in enumerate(groups):
        axes.text(1.02, y, f"{group.cells:,} cells", transform=beside, va="center", size=8)
    return axes


def panel_grid(figure: Figure, count: int, columns: int, aspect: float) -> list[Axes]:
    rows = -(-count // columns)
    figure.set_size_inches(WIDTH, 0.4 + rows * aspect * WIDTH / columns)
    grid = figure.add_gridspec(rows, columns)
    return [figure.add_subplot(grid[number]) for number in range(count)]


def _dots(axes: Axes, points: Sequence[tuple[float, float]], colour: str) -> None:
    x, y = np.reshape(points, (-1, 2)).T
    axes.scatter(x, y, 22, colour, edgecolors=INK, linewidths=0.4, zorder=3, clip_on=False)


def _box(y: float, left: float, right: float, reach: float = 0.38) -> list[tuple[float, float]]:
    return [(left, y - reach), (right, y - reach), (right, y + reach), (left, y + reach)]


def _ink_on(colour: str) -> str:
    from matplotlib.colors import to_rgb

    return "black" if np.dot(to_rgb(colour), (0.299, 0.587, 0.114)) > 0.5 else "white"


def wrapped(text: str, width: int) -> str:
    return textwrap.fill(writable(text), width, max_lines=4, placeholder="…")
