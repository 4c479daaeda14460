"""A dose-response curve for each compound that was given at several doses."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from celltally.formats.doses import in_common_unit, measure
from celltally.services.comparisons import control_of
from celltally.services.replicates import Treatment
from celltally.statistics.dose_response import Curve, NoCurveError, fit_curve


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
    return control_of(dosed, candidates) if candidates else None


def _curve(dosed: Sequence[Treatment], untreated: Treatment | None, column: int) -> DoseCurve:
    given = [each.dose or 0 for each in dosed]
    doses, unit = in_common_unit(given, [each.unit for each in dosed]) or (given, None)
    points = [
        p for each, dose in zip(dosed, doses, strict=True) for p in _points(each, dose, column)
    ]
    if untreated:
        names, zeros = {point.replicate for point in points}, _points(untreated, 0.0, column)
        points += [point for point in zeros if point.replicate in names] or zeros
    points.sort(key=lambda point: point.dose)
    return DoseCurve(dosed[0].compound, unit, points, *_fit(points))


def _points(treatment: Treatment, dose: float, column: int) -> list[DosePoint]:
    each = zip(treatment.replicates, treatment.fractions[:, column], treatment.cells, strict=True)
    return [DosePoint(treatment.name, name, dose, float(share), int(n)) for name, share, n in each]


def _fit(points: Sequence[DosePoint]) -> tuple[Curve | None, str | None]:
    doses, shares = np.array([(point.dose, point.share) for point in points]).T
    try:
        return fit_curve(doses, shares, np.array([point.replicate for point in points])), None
    except NoCurveError as declined:
        return None, str(declined)
