"""When the images were taken. Time points count from 1 here, as they do in images' names.

A film shows the same cells again and again, so every comparison is of one time point.
"""

import math
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from itertools import pairwise
from statistics import median

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select
from sqlalchemy.orm import Session

from celltally.db.tables import Image, Project
from celltally.errors import NotFoundError
from celltally.formats.wording import duration, time_unit
from celltally.services.images import in_project
from celltally.statistics.evidence import Floats
from celltally.storage.catalogue import Ints, grouped

COLUMNS = ("time_point", "seconds")  # of the tables, in a project that has several time points


class Span(IntEnum):
    """In place of a time point. It is told by identity, so no number that a person gives is one."""

    EVERY = 0  # all together, as in the table of cells


@dataclass(frozen=True)
class TimePoint:
    time_point: int
    seconds: float | None  # the median of its images
    images: int  # that are not excluded

    @property
    def name(self) -> str:
        return f"{self.time_point}{'' if self.seconds is None else f' ({duration(self.seconds)})'}"


@dataclass(frozen=True)
class Timeline:
    """Its arrays have an entry for each image of the census."""

    numbers: Ints
    seconds: Floats  # NaN where unknown
    sample_ids: Ints
    kept: NDArray[np.bool_]  # not excluded

    @cached_property
    def several(self) -> bool:
        return bool((self.numbers != self.numbers[:1]).any())

    @cached_property
    def points(self) -> dict[int, TimePoint]:
        return {
            number: TimePoint(number, self.elapsed(own), int(self.kept[own].sum()))
            for number, own in grouped(self.numbers)
        }

    @cached_property
    def default(self) -> int:
        """The last that has the most wells, so that none drops out because its film is shorter."""
        if not self.several:
            return int(self.numbers.max(initial=1))
        return max(self.points, key=lambda number: (self._places[number], number))

    def chosen(self, time: int | None) -> int:
        if time is None or time == self.default:
            return self.default
        if time not in self.points:
            raise _unknown(time, self.points)
        return time

    def lacking(self, time: int) -> int:
        """How many wells, or fields in no well, count at some time point but not at this one."""
        return self._all_places - self._places[time]

    def elapsed(self, images: Ints) -> float | None:
        known = [each for each in self.seconds[images].tolist() if not math.isnan(each)]
        return median(known) if known else None

    @cached_property
    def out_of_step(self) -> bool:
        """Whether a time point means other times in different films, as with other intervals."""
        timed = self.kept & ~np.isnan(self.seconds)
        times = [self.seconds[timed][own] for _, own in grouped(self.numbers[timed])]
        return any(before.max() > after.min() for before, after in pairwise(times))

    def axis(self) -> tuple[str, dict[int, float]]:
        """A chart's title for time, and where each time point stands."""
        times = [each.seconds for each in self.points.values() if each.seconds is not None]
        if len(set(times)) < max(len(self.points), 2) or self.out_of_step:
            return "Time point", {number: number for number in self.points}
        unit, size = time_unit(max(times))
        return f"Time ({unit})", {n: t / size for n, t in zip(self.points, times, strict=True)}

    @cached_property
    def _all_places(self) -> int:
        loose = np.bincount(self.numbers[self.kept & (self.sample_ids == 0)]).max(initial=0)
        return int(np.count_nonzero(np.unique(self.sample_ids[self.kept])) + loose)

    @cached_property
    def _places(self) -> Counter[int]:
        """By time point, the wells and the fields in no well that count."""
        own = np.where(self.sample_ids > 0, self.sample_ids, -1 - np.arange(len(self.numbers)))
        pairs = zip(self.numbers[self.kept].tolist(), own[self.kept].tolist(), strict=True)
        return Counter(number for number, _ in set(pairs))


def has_several(session: Session, project: Project) -> bool:
    return len(_numbers(session, project)) > 1


def check(session: Session, project: Project, time: int | None) -> None:
    """For a refusal before any work has started."""
    if time is not None and time not in (numbers := _numbers(session, project)):
        raise _unknown(time, numbers)


def _numbers(session: Session, project: Project) -> list[int]:
    distinct = select(Image.time_point).distinct().where(in_project(project))
    return [point + 1 for point in session.scalars(distinct)] or [1]


def _unknown(time: int, numbers: Collection[int]) -> NotFoundError:
    first, last = min(numbers, default=1), max(numbers, default=1)
    known = f"They run from {first} to {last}" if last > first else f"The only one is {first}"
    return NotFoundError(f"There is no time point {time}. {known}.")


def cautions(timeline: Timeline, time: int) -> Iterable[str]:
    """What could mislead a reader of one time point's numbers."""
    if lacking := timeline.lacking(time):
        yield f"Wells or fields with no image that counts at time point {time}: {lacking:,}."
    if timeline.out_of_step:
        yield "The films were taken at different times, so one time point mixes elapsed times."


def facts(time_point: int, seconds: float | None) -> dict[str, object]:
    """An image's values for `COLUMNS`, from its row."""
    return dict(zip(COLUMNS, (time_point + 1, seconds), strict=True))
