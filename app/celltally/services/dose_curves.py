"""A dose-response curve for each compound that was given at several doses."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from celltally.formats.plates.doses import in_common_unit, measure
from celltally.services.comparisons import control_of, is_foreign
from celltally.services.replicates import Treatment
from celltally.statistics.dose_response import Curve, NoCurveError, fit_curve
from celltally.statistics.shares import Shares


@dataclass  # a frozen one takes several times as long to make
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
    treatment: Treatment
    row: int
    replicate: str
    dose: float


def dose_curves(treatments: Sequence[Treatment], columns: list[int]) -> list[list[DoseCurve]]:
    """For each of these places in the project's list of stages."""
    series = defaultdict(list)
    for each in treatments:
        if each.dose and "negative" not in each.roles:
            series[each.compound, measure(each.unit)].append(each)
    found = [
        _curves(doses, _untreated(doses[0], treatments), columns)
        for doses in series.values()
        if len(doses) > 1
    ]
    return [[own[place] for own in found] for place in range(len(columns))]


def _untreated(dosed: Treatment, treatments: Sequence[Treatment]) -> Treatment | None:
    """The compound's own dose 0, or else its control."""
    own = [each for each in treatments if each.compound == dosed.compound and each.dose == 0]
    candidates = own or [each for each in treatments if "negative" in each.roles]
    candidates = [each for each in candidates if not is_foreign(each, dosed, treatments)]
    return control_of(dosed, candidates) if candidates else None


def _curves(
    dosed: Sequence[Treatment], untreated: Treatment | None, columns: list[int]
) -> list[DoseCurve]:
    entries, unit = _series(dosed, untreated)
    names = [entry.treatment.name for entry in entries]
    replicates, doses = [e.replicate for e in entries], [e.dose for e in entries]
    cells = [int(entry.treatment.cells[entry.row]) for entry in entries]
    by_stage = Shares.side_by_side([entry.treatment.shares[entry.row] for entry in entries])
    curves = []
    for own in map(by_stage.__getitem__, columns):
        points = list(map(DosePoint, names, replicates, doses, own.fraction.tolist(), cells))
        fit = _fit(np.array(doses), own.fraction, replicates, own.variance, own.shared)
        curves.append(DoseCurve(dosed[0].compound, unit, points, *fit))
    return curves


def _series(
    dosed: Sequence[Treatment], untreated: Treatment | None
) -> tuple[list[_Entry], str | None]:
    """By rising dose, with their common unit."""
    given = [each.dose or 0 for each in dosed]
    doses, unit = in_common_unit(given, [each.unit for each in dosed]) or (given, None)
    entries = [e for each, dose in zip(dosed, doses, strict=True) for e in _entries(each, dose)]
    if untreated:
        names, zeros = {entry.replicate for entry in entries}, _entries(untreated, 0.0)
        entries += [entry for entry in zeros if entry.replicate in names] or zeros
    return sorted(entries, key=lambda entry: entry.dose), unit


def _entries(treatment: Treatment, dose: float) -> list[_Entry]:
    return [_Entry(treatment, row, name, dose) for row, name in enumerate(treatment.replicates)]


def _fit(*points: Any) -> tuple[Curve | None, str | None]:
    try:
        return fit_curve(*points), None
    except NoCurveError as declined:
        return None, str(declined)
