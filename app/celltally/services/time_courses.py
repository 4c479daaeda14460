"""Each group's counts at each of its time points. No number spans two time points."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np
from sqlalchemy.orm import Session

from celltally.db.tables import Project
from celltally.formats.exports.time_figure import Line
from celltally.services import counts, replicates
from celltally.services.census import LEFT_OUT, census
from celltally.services.counts import By, CountRow, Counts
from celltally.storage.catalogue import Ints, grouped
from celltally.storage.folder import DataFolder


@dataclass
class TimeRow(CountRow):
    time_point: int
    seconds: float | None  # the median of the group's images
    images: int


@dataclass(frozen=True)
class Course:
    """One group through time."""

    group: str
    moments: Sequence[Sequence[TimeRow]]  # for each time point, a row for each stage

    def shares(self, column: int, places: Mapping[int, float]) -> Line:
        """`places` says where each time point stands on the axis."""
        known = self.known(column)
        return Line(
            self.group, [(places[r.time_point], r.fraction or 0, r.low, r.high) for r in known]
        )

    def cells(self, places: Mapping[int, float]) -> Line:
        """Per image: unlike the total, that does not drop where an image is missing."""
        means = ((places[row.time_point], row.total / row.images) for row, *_ in self.moments)
        return Line(self.group, [(time, mean, mean, mean) for time, mean in means])

    def known(self, column: int) -> list[TimeRow]:
        """A stage's rows, where it has a share."""
        return [rows[column] for rows in self.moments if rows[column].fraction is not None]


@dataclass(frozen=True)
class Courses:
    whole: Counts  # only for its groups, which span the time points
    counted: Counts  # has a group for each of those at each time point at which it has an image
    owners: Ints  # for each of the latter, its place among the former
    members: Sequence[Ints]  # and its images
    by: By

    def rows(self, groups: slice = slice(None)) -> Iterator[TimeRow]:
        """By group, time point and stage."""
        first, last = np.searchsorted(self.owners, groups.indices(len(self.whole.groups))[:2])
        counted = self._with_replicates(first, last) if self.by == "treatment" else self.counted
        timeline, own = counted.census.timeline, counted.by_group(slice(first, last))
        for images, rows in zip(self.members[first:last], own, strict=True):
            when = int(timeline.numbers[images[0]]), timeline.elapsed(images), len(images)
            for row in rows:
                yield TimeRow(*vars(row).values(), *when)  # type: ignore[call-arg]

    def _with_replicates(self, first: int, last: int) -> Counts:
        """Only these groups' wells are worked out, as a page shows a few of a plate's."""
        taken, group_of = self.counted.census, self.counted.group_of
        at_time = replicates.at_each_time(taken, among=(group_of >= first) & (group_of < last))
        times = {g: int(taken.timeline.numbers[self.members[g][0]]) for g in range(first, last)}
        found = {g: at_time.get(time, {}).get(self.counted.groups[g]) for g, time in times.items()}
        return replace(self.counted, treatments={g: each for g, each in found.items() if each})

    def courses(self, groups: slice = slice(None)) -> list[Course]:
        return [
            Course(name, [list(rows) for _, rows in groupby(own, lambda row: row.time_point)])
            for name, own in groupby(self.rows(groups), lambda row: row.group)
        ]


def over_time(session: Session, folder: DataFolder, project: Project, by: By) -> Courses:
    taken = census(session, folder, project).throughout()
    whole = counts.grouping(taken, project, by)
    span = int(taken.timeline.numbers.max(initial=0)) + 1
    pairs = dict(grouped(whole.group_of * span + taken.timeline.numbers))
    members = {divmod(key, span): images for key, images in pairs.items() if key >= 0}
    group_of = np.full(len(taken.images), LEFT_OUT)
    for place, images in enumerate(members.values()):
        group_of[images] = place
    owners = [owner for owner, _ in members]
    counted = Counts(
        taken,
        [whole.groups[owner] for owner in owners],
        [whole.ids[owner] for owner in owners],
        group_of,
        dict(enumerate(map(whole.excluded.get, owners))),
    )
    return Courses(whole, counted, np.array(owners, np.int64), list(members.values()), by)
