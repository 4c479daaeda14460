"""What the exports are made from. Each part is worked out once, and all from one transaction."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from time import time as now
from typing import NamedTuple

from sqlalchemy.orm import Session

from celltally.db.tables import Model, Project, Stage
from celltally.services import (
    assessment,
    counts,
    findings,
    models,
    quality,
    replicates,
    samples,
    stages,
    time_courses,
)
from celltally.services.census import census
from celltally.services.counts import By, CountRow
from celltally.services.layout_columns import LayoutColumns
from celltally.services.progress import Listener, Progress
from celltally.services.timeline import Timeline, TimePoint
from celltally.services.well_counts import Well, wells_of
from celltally.storage.folder import DataFolder


class Exclusion(NamedTuple):
    level: str  # well or image
    name: str
    treatment: str | None
    reason: str


@dataclass
class Results:
    session: Session
    folder: DataFolder
    project: Project
    snapshot: str | None = None  # the name under which they are being frozen
    time: int | None = None  # the time point; None for the default
    listener: Listener | None = None
    moment: float = field(default_factory=now)
    drawn: dict[tuple[str, str | None, str], bytes] = field(default_factory=dict)  # figures

    def __post_init__(self) -> None:
        self.progress = Progress(self.folder, self.listener)

    def counts(self, by: By) -> counts.Counts:
        return counts.count(self.session, self.folder, self.project, by, self.time)

    def over_time(self, by: By) -> time_courses.Courses:
        return time_courses.over_time(self.session, self.folder, self.project, by)

    @cached_property
    def courses(self) -> list[time_courses.Course]:
        """Of each treatment, or of the project if it has none."""
        treated = replicates.members(census(self.session, self.folder, self.project, self.time))
        return self.over_time("treatment" if treated else "project").courses()

    @property
    def timeline(self) -> Timeline:
        return census(self.session, self.folder, self.project).timeline

    @property
    def time_point(self) -> TimePoint | None:
        return census(self.session, self.folder, self.project, self.time).time_point

    @cached_property
    def stages(self) -> list[Stage]:
        return stages.list_stages(self.session, self.project)

    @property
    def stage_names(self) -> list[str]:
        return [stage.name for stage in self.stages]

    @cached_property
    def overall(self) -> list[CountRow]:
        """A row for each stage."""
        return list(self.counts("project").rows())

    @property
    def cells(self) -> int:
        return self.overall[0].total

    @cached_property
    def treatments(self) -> list[replicates.Treatment]:
        return replicates.treatments(self.session, self.folder, self.project, self.time)

    @cached_property
    def groups(self) -> list[Sequence[CountRow]]:
        """The rows of each treatment, or of the project if it has none."""
        if not self.treatments:
            return [self.overall]
        rows, size = list(self.counts("treatment").rows()), len(self.stages)
        return [rows[start : start + size] for start in range(0, len(rows), size)]

    @cached_property
    def wells(self) -> list[Well]:
        return wells_of(self.counts("well"))

    @cached_property
    def experiment(self) -> findings.Experiment:
        return findings.experiment(self.session, self.folder, self.project, self.time)

    def of_stage(self, column: int) -> findings.StageFindings:
        return self.experiment.of_stage(column)

    @cached_property
    def findings(self) -> findings.Findings:
        return self.experiment.findings()

    @cached_property
    def layout(self) -> LayoutColumns:
        return LayoutColumns(self.session, self.project)

    @cached_property
    def flags(self) -> dict[int, list[str]]:
        return quality.flags(self.session, self.project)

    @property
    def flagged(self) -> Counter[str]:
        """How many of the images that count have each flag."""
        left_out = quality.exclusions(self.session, self.project)
        return Counter(f for id_, flags in self.flags.items() if id_ not in left_out for f in flags)

    @cached_property
    def model(self) -> Model | None:
        return models.published(self.session, self.project)

    @cached_property
    def accuracy(self) -> assessment.Assessment | None:
        if self.model is None:
            return None
        return assessment.assess(self.session, self.folder, self.project, pretrained=False)

    @cached_property
    def exclusions(self) -> list[Exclusion]:
        """An image of an excluded well is listed only if it has a reason of its own."""
        taken = census(self.session, self.folder, self.project).throughout()
        known, images, wells = (
            taken.samples,
            taken.images,
            counts.grouping(taken, self.project, "well"),
        )
        named = zip(wells.groups, wells.ids, strict=True)
        listed = [("well", name, known[id_], known[id_].excluded) for name, id_ in named if id_]
        return [
            Exclusion(level, name, samples.treatment_name(sample), reason)
            for level, name, sample, reason in (
                *listed,
                *(("image", i.name, known.get(i.sample_id), i.excluded) for i in images),
            )
            if reason
        ]
