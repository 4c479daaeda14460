"""The geometry of the counts page's bars, replicate points and dose curves."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from celltally.db.tables import Stage
from celltally.services.comparisons import Comparison
from celltally.services.counts import CountRow, Counts
from celltally.services.dose_curves import DoseCurve
from celltally.services.replicates import Treatment
from celltally.statistics.dose_response import Curve
from celltally.web.pages.charts import Axis, Plot, rising_share_axis

CURVE_POINTS = 50


def segments(
    stages: Sequence[Stage], rows: Sequence[CountRow]
) -> Iterator[tuple[Stage, float, float]]:
    """Where each stage starts in a stacked bar, and its width: what its sub-stages leave it."""
    below: dict[int | None, float] = defaultdict(float)
    for stage, row in zip(stages, rows, strict=True):
        below[stage.parent_id] += row.fraction or 0
    start = 0.0
    for stage, row in zip(stages, rows, strict=True):
        width = (row.fraction or 0) - below[stage.id]
        if width > 1e-9 and not stage.built_in:
            yield stage, start, width
            start += width


@dataclass(frozen=True)
class Strip:
    treatment: Treatment
    row: CountRow
    points: list[tuple[str, float, int]]  # each replicate's name, share and cells
    comparison: Comparison | None


@dataclass(frozen=True)
class Spread:
    axis: Axis
    strips: list[Strip]


def spread(by_treatment: Counts, column: int, comparisons: Sequence[Comparison]) -> Spread:
    rows = [own[column] for own in by_treatment.by_group()]
    compared = {comparison.treatment: comparison for comparison in comparisons}
    strips = [
        Strip(each, rows[index], _points(each, column), compared.get(each.name))
        for index, each in by_treatment.treatments.items()
    ]
    shares = [share for strip in strips for _, share, _ in strip.points]
    return Spread(rising_share_axis("", [*shares, *(strip.row.high for strip in strips)]), strips)


def _points(treatment: Treatment, column: int) -> list[tuple[str, float, int]]:
    shares, cells = treatment.fractions[:, column].tolist(), treatment.cells.tolist()
    return list(zip(treatment.replicates, shares, cells, strict=True))


@dataclass(frozen=True)
class DosePlot:
    """Its doses are powers of ten. The control stands at the first tick, off the scale."""

    curve: DoseCurve
    plot: Plot

    def place(self, dose: float) -> float:
        ticks = self.plot.across.ticks
        return min(max(math.log10(dose), ticks[1]), ticks[-1]) if dose else ticks[0]

    def line(self, fit: Curve) -> tuple[list[float], list[float]]:
        """Only across the doses that were tested."""
        tested = [point.dose for point in self.curve.points if point.dose]
        doses = np.geomspace(min(tested), max(tested), CURVE_POINTS)
        shares = fit.at(doses).clip(0, self.plot.up.ticks[-1])
        return np.log10(doses).tolist(), shares.tolist()


def dose_plot(curve: DoseCurve) -> DosePlot:
    powers = [math.log10(point.dose) for point in curve.points if point.dose]
    first, last = math.floor(min(powers)), math.ceil(max(powers))
    ticks = [first - max(last - first, 1) / 8, *range(first, max(last, first + 1) + 1)]
    title = f"Dose ({curve.unit})" if curve.unit else "Dose"
    across = Axis(title, ticks, lambda tick: f"{10**tick:g}" if tick >= first else "0")
    up = rising_share_axis("Share of cells", [point.share for point in curve.points])
    return DosePlot(curve, Plot(across, up))
