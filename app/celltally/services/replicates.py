"""Cells are not replicates: a well's fields are pooled, and one experiment's wells averaged."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from sqlalchemy.orm import Session

from celltally.db.tables import Project, Sample
from celltally.services import samples
from celltally.services.census import LEFT_OUT, Census, census
from celltally.statistics.evidence import Floats
from celltally.statistics.shares import Shares, averages
from celltally.storage.catalogue import Ints
from celltally.storage.folder import DataFolder


@dataclass(frozen=True)
class Treatment:
    name: str
    compound: str
    dose: float | None
    unit: str | None
    roles: set[str]
    sample_ids: list[int]
    replicates: list[str]  # those that have a cell with a stage
    shares: Shares  # replicates × stages
    cells: Ints  # in each replicate

    @property
    def fractions(self) -> Floats:
        return self.shares.fraction

    @cached_property
    def shared(self) -> Floats:
        """Stages × n: how the mean moves with each error that all groups have in common."""
        return np.asarray(self.shares.shared.sum(axis=0) / max(len(self.replicates), 1))


def treatments(
    session: Session, folder: DataFolder, project: Project, time: int | None = None
) -> list[Treatment]:
    """Those that have an image at the time point which is not excluded, controls first."""
    taken = census(session, folder, project, time)
    key = ("treatments", project.id, taken.time)
    if key not in session.info:
        found_at = at_each_time(taken, together=taken.time is None)
        session.info[key] = [t for own in found_at.values() for t in own.values()]
    found: list[Treatment] = session.info[key]
    return found


def at_each_time(
    taken: Census, together: bool = False, among: NDArray[np.bool_] | bool = True
) -> dict[int, dict[str, Treatment]]:
    """By time point and name. A well's time points are never one another's replicates."""
    chosen = taken.included() & among & np.isin(taken.sample_ids, [s.id for s in _treated(taken)])
    keys = taken.timeline.numbers[chosen] * (not together) << 32 | taken.sample_ids[chosen]
    group_of = np.full(len(chosen), LEFT_OUT)
    distinct, group_of[chosen] = np.unique(keys, return_inverse=True)
    shares = taken.shares(group_of, len(distinct))
    counts = taken.table(group_of, len(distinct)).sum(axis=2)
    cells = counts[:, :-1] @ taken.reading.below[:, 0] + counts[:, -1]
    staged = np.asarray(~np.isnan(shares.fraction).any(axis=1))
    if together:  # the same cells again are no further evidence
        cells //= max(len(np.unique(taken.timeline.numbers[chosen])), 1)
    places: dict[int, dict[int, int]] = defaultdict(dict)
    for index, key in enumerate(distinct.tolist()):
        places[key >> 32][key & 0xFFFFFFFF] = index
    return {
        time: {
            name: _treatment(name, own, place, shares, cells, staged)
            for name, own in _named([taken.samples[id_] for id_ in place]).items()
        }
        for time, place in places.items()
    }


def members(taken: Census) -> dict[str, list[int]]:
    """Each treatment's samples, controls first."""
    return {name: [s.id for s in own] for name, own in _named(_treated(taken)).items()}


def _treated(taken: Census) -> list[Sample]:
    ids = np.unique(taken.sample_ids[taken.included()]).tolist()
    return [taken.samples[id_] for id_ in ids if id_ and taken.samples[id_].treatment]


def _named(treated: Sequence[Sample]) -> dict[str, list[Sample]]:
    named = defaultdict(list)
    for sample in sorted(treated, key=_controls_first):
        named[samples.treatment_name(sample) or ""].append(sample)
    return named


def _treatment(
    name: str,
    members: Sequence[Sample],
    place: dict[int, int],
    shares: Shares,
    cells: Ints,
    staged: NDArray[np.bool_],
) -> Treatment:
    wells = defaultdict(list)
    for sample in members:
        if staged[place[sample.id]]:
            wells[sample.replicate or sample.plate].append(place[sample.id])
    names = sorted(wells, key=lambda replicate: (len(replicate), replicate))
    return Treatment(
        name=name,
        compound=members[0].treatment or "",
        dose=members[0].dose,
        unit=members[0].unit,
        roles={sample.role for sample in members if sample.role},
        sample_ids=[sample.id for sample in members],
        replicates=names,
        shares=averages(shares, [wells[replicate] for replicate in names]),
        cells=np.array([sum(map(cells.item, wells[replicate])) for replicate in names], np.int64),
    )


def _controls_first(sample: Sample) -> tuple[bool, str, float]:
    return sample.role != "negative", (sample.treatment or "").casefold(), sample.dose or 0
