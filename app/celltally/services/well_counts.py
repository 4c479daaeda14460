"""The counts of each imaged well, beside what was done to it."""

from dataclasses import dataclass

from celltally.db.tables import Sample
from celltally.services.counts import Counts, GroupRows


@dataclass(frozen=True)
class Well:
    sample: Sample
    rows: GroupRows


def wells_of(by_well: Counts) -> list[Well]:
    return [
        Well(by_well.census.samples[sample_id], rows)
        for sample_id, rows in zip(by_well.ids, by_well.by_group(), strict=True)
        if sample_id
    ]
