"""Z′ for each plate and each of its positive controls."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from celltally.formats.plates.conditions import background_of, of_another_background
from celltally.services import samples
from celltally.services.well_counts import Well
from celltally.statistics.z_prime import FEWEST_WELLS, z_prime


@dataclass(frozen=True)
class Assay:
    plate: str
    positive: str  # the positive control's treatment
    positive_wells: int
    negative_wells: int
    z_prime: float | None
    reason: str | None  # why there is none


@dataclass(frozen=True)
class ControlWells:
    plate: str
    treatment: str
    positive: Sequence[Well]
    negative: Sequence[Well]


def control_wells(wells: Sequence[Well]) -> list[ControlWells]:
    """Positive controls are not pooled: the gap between two compounds is not noise."""
    positive: dict[tuple[str, str], list[Well]] = defaultdict(list)
    negative: dict[str, list[Well]] = defaultdict(list)
    for well in wells:
        sample = well.sample
        if sample.role == "positive" and not sample.excluded:
            positive[sample.plate, samples.treatment_name(sample) or "positive control"].append(
                well
            )
        elif sample.role == "negative" and not sample.excluded:
            negative[sample.plate].append(well)
    treated = {well.sample.treatment for well in wells if well.sample.role != "negative"}
    return [
        ControlWells(*key, own, _like(own[0], negative[key[0]], treated))
        for key, own in positive.items()
    ]


def _like(well: Well, others: Sequence[Well], treated: set[str | None]) -> Sequence[Well]:
    """Those of its background if there are any, and never those of another."""
    name = well.sample.treatment
    same = [each for each in others if background_of(each.sample.treatment) == background_of(name)]
    return same or [
        e for e in others if not of_another_background(e.sample.treatment, name, treated)
    ]


def assays(controls: Sequence[ControlWells], column: int) -> list[Assay]:
    return [_assay(each, column) for each in controls]


def _assay(wells: ControlWells, column: int) -> Assay:
    reason: str | None
    positive, negative = _shares(wells.positive, column), _shares(wells.negative, column)
    if min(len(positive), len(negative)) < FEWEST_WELLS:
        value, reason = None, f"Z′ needs at least {FEWEST_WELLS} wells of each control."
    else:
        value = z_prime(positive, negative)
        reason = "The two controls have the same share." if value is None else None
    return Assay(wells.plate, wells.treatment, len(positive), len(negative), value, reason)


def _shares(wells: Sequence[Well], column: int) -> list[float]:
    return [share for well in wells if (share := well.rows[column].fraction) is not None]
