"""Cells are not replicates: a well's fields are pooled, and one experiment's wells averaged."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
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

    @property
    def shared(self) -> Floats:
        """Stages × n: how the mean moves with each error that all groups have in common."""
        return np.asarray(self.shares.shared.sum(axis=0) / max(len(self.replicates), 1))


def treatments(session: Session, folder: DataFolder, project: Project) -> list[Treatment]:
    """Those that have an image which is not excluded, controls first."""
    key = ("treatments", project.id)
    if key not in session.info:
        session.info[key] = _treatments(census(session, folder, project))
    found: list[Treatment] = session.info[key]
    return found


def _treatments(taken: Census) -> list[Treatment]:
    included = taken.included()
    ids = np.unique(taken.sample_ids[included]).tolist()
    treated = [taken.samples[id_] for id_ in ids if id_ and taken.samples[id_].treatment]
    place = {sample.id: index for index, sample in enumerate(treated)}
    group_of = np.array([place.get(id_, LEFT_OUT) for id_ in taken.sample_ids.tolist()], np.int64)
    group_of[~included] = LEFT_OUT
    shares = taken.shares(group_of, len(treated))
    counts = taken.table(group_of, len(treated)).sum(axis=2)
    cells = counts[:, :-1] @ taken.reading.below[:, 0] + counts[:, -1]
    members = defaultdict(list)
    for sample in sorted(treated, key=_controls_first):
        members[samples.treatment_name(sample) or ""].append(sample)
    return [_treatment(name, own, place, shares, cells) for name, own in members.items()]


def _treatment(
    name: str, members: Sequence[Sample], place: dict[int, int], shares: Shares, cells: Ints
) -> Treatment:
    wells = defaultdict(list)
    for sample in members:
        if not np.isnan(shares.fraction[place[sample.id]]).any():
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
        cells=np.array([cells[wells[replicate]].sum() for replicate in names], np.int64),
    )


def _controls_first(sample: Sample) -> tuple[bool, str, float]:
    return sample.role != "negative", (sample.treatment or "").casefold(), sample.dose or 0
