"""Each stage in each group: the plain count by source, and the corrected share."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Literal

import numpy as np
from sqlalchemy.orm import Session

from celltally.db.tables import Project, Stage
from celltally.services import replicates, samples
from celltally.services.census import LEFT_OUT, Census, census
from celltally.services.replicates import Treatment
from celltally.statistics.evidence import Floats
from celltally.statistics.shares import Shares, over_replicates
from celltally.storage.catalogue import Ints
from celltally.storage.folder import DataFolder
from celltally.storage.scores import NO_MODEL

By = Literal["project", "image", "well", "treatment"]
GROUPS_AT_ONCE = 2_000


@dataclass  # a frozen one takes several times as long to make
class CountRow:
    group: str
    stage: str
    count: int
    total: int
    fraction: float | None
    low: float
    high: float
    human: int
    auto: int
    provisional: int
    uncertain: int
    with_substages: int
    sure: int  # of those, the cells that are labelled, or auto-accepted as far down as this stage
    unclassified: int  # of the whole group, like `total`
    replicates: int | None  # of a treatment. With fewer than two, its share is of the imaged cells
    excluded: str | None  # the reason
    called_positive: int | None  # of the whole group, at the working point


@dataclass(frozen=True)
class GroupRows:
    """A row for each stage, made when it is asked for: a heatmap wants one stage of every well."""

    group: str
    stages: Sequence[str]
    total: int
    numbers: Ints  # by stage: the count, its four sources, with sub-stages, and sure
    estimates: Floats  # by stage: the share and its interval
    whole: tuple[int, int | None, str | None, int | None]  # the last fields of each row

    def __getitem__(self, column: int) -> CountRow:
        own = self.numbers[column].tolist(), self.estimates[column].tolist()
        return self._row(self.stages[column], *own)

    def __iter__(self) -> Iterator[CountRow]:
        return map(self._row, self.stages, self.numbers.tolist(), self.estimates.tolist())

    def _row(self, stage: str, numbers: list[int], estimate: list[float]) -> CountRow:
        (count, human, auto, provisional, uncertain, with_substages, sure) = numbers
        share, low, high = estimate
        return CountRow(
            self.group, stage, count, self.total, None if math.isnan(share) else share, low, high,
            human, auto, provisional, uncertain, with_substages, sure, *self.whole,
        )  # fmt: skip


@dataclass(frozen=True)
class Counts:
    census: Census
    groups: Sequence[str]
    ids: Sequence[int | None]  # of the images, or of the wells' samples
    group_of: Ints  # for each image
    excluded: Mapping[int, str | None] = field(default_factory=dict)  # these two by group
    treatments: Mapping[int, Treatment] = field(default_factory=dict)

    @property
    def stages(self) -> Sequence[Stage]:
        return self.census.stages

    def rows(self, groups: slice = slice(None)) -> Iterator[CountRow]:
        """A row for every stage of each of these groups, zeros included."""
        return chain.from_iterable(self.by_group(groups))

    def by_group(self, groups: slice = slice(None)) -> Iterator[GroupRows]:
        first, last, _ = groups.indices(len(self.groups))
        for start in range(first, last, GROUPS_AT_ONCE):
            yield from self._groups(start, min(last - start, GROUPS_AT_ONCE))

    def _groups(self, start: int, size: int) -> Iterator[GroupRows]:
        table, reading = self.census.table(self.group_of - start, size), self.census.reading
        counts, estimates = table[:, :-1].sum(axis=2), self._estimates(start, size)
        unclassified = table[:, -1, NO_MODEL]
        totals = counts @ np.array([not stage.built_in for stage in self.stages]) + unclassified
        sure = self.census.sure.by_group(self.group_of - start, size, len(self.stages) + 1)
        called = self.census.called and self.census.called.by_group(self.group_of - start, size, 1)
        above = counts @ reading.above, sure[:, :-1] @ reading.above
        numbers = np.dstack([counts, table[:, :-1, :NO_MODEL], *above])
        names = [stage.name for stage in self.stages]
        for g, total, left in zip(range(size), totals.tolist(), unclassified.tolist(), strict=True):
            treatment = self.treatments.get(start + g)
            whole = (
                left,
                len(treatment.replicates) if treatment else None,
                self.excluded.get(start + g),
                None if called is None else int(called[g, 0]),
            )
            yield GroupRows(self.groups[start + g], names, total, numbers[g], estimates[g], whole)

    def _estimates(self, start: int, size: int) -> Floats:
        """Groups × stages × the share and its interval."""
        alike: dict[int, dict[int, Treatment]] = defaultdict(dict)  # by the number of replicates
        for g in range(size):
            if (each := self.treatments.get(start + g)) and len(each.replicates) > 1:
                alike[len(each.replicates)][g] = each
        estimates = np.empty((size, len(self.stages), 3))
        if sum(map(len, alike.values())) < size:
            shares = self.census.shares(self.group_of - start, size)
            estimates = np.dstack([shares.fraction, shares.low, shares.high])
        for own in alike.values():
            cells = np.column_stack([each.cells for each in own.values()])[:, :, None]
            mean = over_replicates(Shares.side_by_side([t.shares for t in own.values()]), cells)
            estimates[[*own]] = np.dstack([mean.fraction, mean.low, mean.high])
        return estimates


def count(
    session: Session, folder: DataFolder, project: Project, by: By, time: int | None = None
) -> Counts:
    """At one time point, or at `Span.EVERY`. The counts by image always have them all."""
    counted = grouping(census(session, folder, project, time), project, by)
    if by != "treatment":
        return counted
    treatments = replicates.treatments(session, folder, project, time)
    return replace(counted, treatments=dict(enumerate(treatments)))


def grouping(taken: Census, project: Project, by: By) -> Counts:
    """What is excluded is listed at its own level, and left out of those above."""
    match by:
        case "project":
            return Counts(taken, [project.name], [None], np.where(taken.included(), 0, LEFT_OUT))
        case "image":
            names, ids = [i.name for i in taken.images], [i.id for i in taken.images]
            reasons = dict(enumerate(map(taken.exclusion, taken.images)))
            return Counts(taken, names, ids, np.arange(len(ids)), reasons)
        case "well":
            return _by_well(taken)
        case "treatment":
            return _by_treatment(taken, replicates.members(taken))


def _by_well(taken: Census) -> Counts:
    present = taken.present()
    used = (taken.samples[id_] for id_ in np.unique(taken.sample_ids[present]).tolist() if id_)
    wells = sorted((s for s in used if s.well), key=lambda s: (s.plate, len(s.well or ""), s.well))
    place = {sample.id: index for index, sample in enumerate(wells)}
    group_of = np.array([place.get(id_, len(wells)) for id_ in taken.sample_ids.tolist()], np.int64)
    group_of[~present] = LEFT_OUT
    names: list[str] = [samples.well_name(sample) or "" for sample in wells]
    ids: list[int | None] = [*place]
    if len(wells) in group_of:
        names, ids = [*names, "(no well)"], [*ids, None]
    own_reason = np.array([image.excluded is not None for image in taken.images], bool)
    group_of[own_reason | ((group_of == len(wells)) & ~taken.included())] = LEFT_OUT
    return Counts(taken, names, ids, group_of, dict(enumerate(well.excluded for well in wells)))


def _by_treatment(taken: Census, treatments: Mapping[str, Sequence[int]]) -> Counts:
    place = {id_: index for index, ids in enumerate(treatments.values()) for id_ in ids}
    group_of = np.array(
        [place.get(id_, len(treatments)) for id_ in taken.sample_ids.tolist()], np.int64
    )
    group_of[~taken.included()] = LEFT_OUT
    names = [*treatments] + ["(no treatment)"] * (len(treatments) in group_of)
    return Counts(taken, names, [None] * len(names), group_of)
