"""The counts of each imaged well, beside what was done to it."""

from collections.abc import Sequence
from dataclasses import dataclass

from celltally.db.tables import Sample
from celltally.services.counts import CountRow, Counts


@dataclass(frozen=True)
class Well:
    sample: Sample
    rows: Sequence[CountRow]  # one for each stage


def wells_of(by_well: Counts) -> list[Well]:
    rows, size = list(by_well.rows()), len(by_well.stages)
    return [
        Well(by_well.census.samples[sample_id], rows[index * size : (index + 1) * size])
        for index, sample_id in enumerate(by_well.ids)
        if sample_id
    ]
