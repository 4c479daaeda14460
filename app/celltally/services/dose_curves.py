"""A dose-response curve for each compound that was given at several doses."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from celltally.formats.plates.doses import in_common_unit, measure
from celltally.services.comparisons import control_of, is_foreign
from celltally.services.replicates import Treatment
from celltally.statistics.dose_response import Curve, Floats, NoCurveError, fit_curve


@dataclass(frozen=True)
class DosePoint:
    treatment: str
    replicate: str
    dose: float  # 0 for the control
    share: float
    cells: int


@dataclass(frozen=True)
class DoseCurve:
    compound: str
    unit: str | None  # of the points' doses and of the EC50
    points: list[DosePoint]
    fit: Curve | None
    reason: str | None  # why there is no fit


class _Entry(NamedTuple):
    point: DosePoint
    variance: float  # these two are the model's errors
    shared: Floats


def dose_curves(treatments: Sequence[Treatment], column: int) -> list[DoseCurve]:
    series = defaultdict(list)
    for each in treatments:
        if each.dose and "negative" not in each.roles:
            series[each.compound, measure(each.unit)].append(each)
    return [
        _curve(doses, _untreated(doses[0], treatments), column)
        for doses in series.values()
        if len(doses) > 1
    ]


def _untreated(dosed: Treatment, treatments: Sequence[Treatment]) -> Treatment | None:
    """The compound's own dose 0, or else its control."""
    own = [each for each in treatments if each.compound == dosed.compound and each.dose == 0]
    candidates = own or [each for each in treatments if "negative" in each.roles]
    candidates = [each for each in candidates if not is_foreign(each, dosed, treatments)]
    return control_of(dosed, candidates) if candidates else None


def _curve(dosed: Sequence[Treatment], untreated: Treatment | None, column: int) -> DoseCurve:
    given = [each.dose or 0 for each in dosed]
    doses, unit = in_common_unit(given, [each.unit for each in dosed]) or (given, None)
    entries = [
        e for each, dose in zip(dosed, doses, strict=True) for e in _entries(each, dose, column)
    ]
    if untreated:
        names, zeros = {e.point.replicate for e in entries}, _entries(untreated, 0.0, column)
        entries += [entry for entry in zeros if entry.point.replicate in names] or zeros
    entries.sort(key=lambda entry: entry.point.dose)
    return DoseCurve(dosed[0].compound, unit, [entry.point for entry in entries], *_fit(entries))


def _entries(treatment: Treatment, dose: float, column: int) -> list[_Entry]:
    shares = treatment.shares[:, column]
    return [
        _Entry(DosePoint(treatment.name, name, dose, float(share), int(cells)), variance, shared)
        for name, cells, share, variance, shared in zip(
            treatment.replicates,
            treatment.cells,
            shares.fraction,
            shares.variance,
            shares.shared,
            strict=True,
        )
    ]


def _fit(entries: Sequence[_Entry]) -> tuple[Curve | None, str | None]:
    rows = [
        (point.dose, point.share, point.replicate, own, shared) for point, own, shared in entries
    ]
    try:
        return fit_curve(*map(np.array, zip(*rows, strict=True))), None
    except NoCurveError as declined:
        return None, str(declined)
