"""Every image's tallies, from one model version and one state of the labels.

The model's tallies come from its score files. Each labelled cell is then moved from where the
model put it to the stage that a person gave it, so a label counts at once.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select
from sqlalchemy.orm import Session

from celltally.db.plain import plain_rows
from celltally.db.tables import Image, Project, Sample, Stage
from celltally.learning.stage_tree import LEVELS
from celltally.learning.thresholds import SOURCES
from celltally.services import evidence, labels, models, samples, stages
from celltally.services.images import in_project
from celltally.services.positives import Caller
from celltally.services.timeline import Span, Timeline, TimePoint
from celltally.statistics.evidence import Evidence, Floats
from celltally.statistics.shares import Reading, Shares, Tallies, imaged_shares
from celltally.storage.catalogue import Ints
from celltally.storage.folder import DataFolder
from celltally.storage.scores import NO_MODEL, NO_STAGE

HUMAN = SOURCES.index("human")
LEFT_OUT = -1  # as an image's group


class _Image(NamedTuple):
    id: int
    name: str
    sample_id: int | None
    excluded: str | None
    border_count: int
    time_point: int
    seconds: float | None


class Counted(NamedTuple):
    """Records of a column and a number of cells, in runs that are each of one image."""

    images: Ints  # of each run: a place in the census
    lengths: Ints
    columns: Ints  # of each record
    cells: Floats

    @classmethod
    def join(cls, *parts: tuple[Any, Any, Any]) -> "Counted":
        """Each part has the image, column and cells of some records."""
        images, columns, cells = (
            np.concatenate(each, dtype=kind, casting="unsafe")
            for kind, *each in zip(
                (np.int32, np.int64, float), *(np.broadcast_arrays(*p) for p in parts), strict=True
            )
        )
        starts = np.flatnonzero(images != np.append(np.int32(-1), images[:-1]))
        return cls(images[starts], np.diff(starts, append=len(images)), columns, cells)

    def by_group(self, group_of: Ints, groups: int, width: int) -> Ints:
        own = group_of[self.images]
        kept = (own >= 0) & (own < groups)
        records = slice(None) if kept.all() else np.repeat(kept, self.lengths)
        places = np.repeat(own[kept] * width, self.lengths[kept])
        places += self.columns[records]
        summed = np.bincount(places, self.cells[records], groups * width)
        return summed.astype(np.int64).reshape(groups, width)


@dataclass(frozen=True)
class Census:
    images: Sequence[Any]  # rows of id, name, sample_id and excluded
    sample_ids: Ints  # of each image; 0 for none
    samples: dict[int, Sample]
    stages: list[Stage]
    sources: Counted  # columns: each stage and then "no stage", by source
    bins: Counted  # of the cells that have a prediction, and no label or a coarse one
    strange: Counted  # in one column
    sure: Counted  # by the finest stage that is auto-accepted or labelled; then "no stage"
    called: Counted | None  # positive, in one column
    basis: evidence.Basis | None
    evidence: Evidence | None
    reading: Reading
    timeline: Timeline
    labels: int
    time: int | None = None  # the time point that is counted
    _latest: dict[bytes, Shares] = field(default_factory=dict)

    @property
    def time_point(self) -> TimePoint | None:
        """That is counted, if the project has several."""
        return self.timeline.points[self.time] if self.time and self.timeline.several else None

    def throughout(self) -> "Census":
        """Of every time point: to tell which images a group has, and never for its share."""
        return replace(self, time=None)

    def table(self, group_of: Ints, groups: int) -> Ints:
        """Groups × stages, then one for "no stage" × sources."""
        shape = (len(self.stages) + 1, len(SOURCES))
        return self.sources.by_group(group_of, groups, shape[0] * shape[1]).reshape(groups, *shape)

    def tallies(self, group_of: Ints, groups: int) -> Tallies:
        table, kept = self.table(group_of, groups), (group_of >= 0) & (group_of < groups)
        wells = np.unique(group_of[kept] << 32 | self.sample_ids[kept]) >> 32
        bins = len(self.evidence.ratios) if self.evidence else 0
        unlabelled, labelled = self.bins.by_group(group_of, groups, bins), table[:, :-1, HUMAN]
        coarse = np.hsplit(unlabelled, 1 + len(self.reading.coarse))[1:]
        for stage, binned in zip(self.reading.coarse, coarse, strict=True):
            labelled[:, stage] -= binned.sum(axis=1)
        return Tallies(
            unlabelled=unlabelled,
            labelled=labelled,
            unscored=table[:, -1, NO_MODEL],
            wells=np.bincount(wells, minlength=groups),
            strange=self.strange.by_group(group_of, groups, 1)[:, 0],
        )

    def shares(self, group_of: Ints, groups: int) -> Shares:
        """Among each group's imaged cells."""
        tallies, repeats = self.tallies(group_of, groups), self._repeats(group_of, groups)
        return imaged_shares(self.evidence, tallies, self.reading, repeats, self._latest)

    def _repeats(self, group_of: Ints, groups: int) -> Ints | int:
        """How many time points each group adds up."""
        if self.time or not self.timeline.several:
            return 1
        kept = (group_of >= 0) & (group_of < groups)
        points = np.unique(group_of[kept] << 32 | self.timeline.numbers[kept]) >> 32
        return np.bincount(points, minlength=groups)

    def exclusion(self, image: Any) -> str | None:
        sample = self.samples.get(image.sample_id)
        reason: str | None = image.excluded or (sample.excluded if sample else None)
        return reason

    def present(self) -> NDArray[np.bool_]:
        """The images of the time point, excluded or not."""
        return np.asarray((self.timeline.numbers == self.time) | (self.time is None))

    def included(self) -> NDArray[np.bool_]:
        return self.timeline.kept & self.present()


def census(
    session: Session, folder: DataFolder, project: Project, time: int | None = None
) -> Census:
    """For a session that reads. It sees one state, so the census is taken once for it."""
    key = ("census", project.id)
    if key not in session.info:
        session.info[key] = _take(session, folder, project)
    taken: Census = session.info[key]
    return replace(taken, time=None if time is Span.EVERY else taken.timeline.chosen(time))


def _take(session: Session, folder: DataFolder, project: Project) -> Census:
    facts = (Image.id, Image.name, Image.sample_id, Image.excluded, Image.border_count)
    when = (Image.time_point, Image.seconds)
    query = select(*facts, *when).where(in_project(project)).order_by(Image.id)
    images = list(map(_Image._make, plain_rows(session, query)))
    known = samples.by_id(session, project)
    timeline = _timeline(images, known)
    listed, people = stages.list_stages(session, project), labels.labelled(session, project)
    place_of = _column_lookup([*(stage.id for stage in listed), NO_STAGE])
    column_of, tree = place_of * len(SOURCES), models.stage_tree(session, project)
    predictions = models.predictions(session, folder, project)
    catalogue, every = predictions.catalogue, predictions.binned()
    scored, in_bins = _counting(project, predictions.tallies()), _counting(project, every)
    sizes = catalogue.counts - (not project.count_border) * np.array(
        [i.border_count for i in images], int
    )
    unscored = np.flatnonzero(predictions.unscored)

    ordinals = catalogue.ordinals(people.images, people.positions)
    at, calls = catalogue.locate(ordinals)[0], predictions.calls(ordinals)
    counts = (project.count_border | ~people.on_border).astype(int)
    binned = calls.stages != NO_STAGE
    basis = evidence.basis(session, folder, project, people, calls, every)
    coarse, rules = [*basis.coarse] if basis else [], predictions.rules
    cells, sets = np.nonzero((people.stages[:, None] == coarse) & binned[:, None])
    further_bins = (sets + 1) * len(basis.bins if basis else ()) + calls.bins[cells]
    caller = Caller(session, project, rules)
    ids, depths = np.meshgrid([*(stage.id for stage in listed), NO_STAGE], np.arange(LEVELS + 1))
    sure_of, place = place_of[tree.known(ids, depths)], place_of[scored["stage"]]
    strange = scored.take(np.flatnonzero(scored["strange"] > 0))
    said = replace(calls, stages=people.stages, sources=np.full(len(at), HUMAN))
    return Census(
        images=images,
        sample_ids=timeline.sample_ids,
        samples=known,
        stages=listed,
        sources=Counted.join(
            (scored["entry"], place * len(SOURCES) + scored["source"], scored["count"]),
            (unscored, column_of[NO_STAGE] + NO_MODEL, sizes[unscored]),
            (at, column_of[calls.stages] + calls.sources, -counts),
            (at, column_of[people.stages] + HUMAN, counts),
        ),
        bins=Counted.join(
            (in_bins["entry"], in_bins["bin"], in_bins["count"]),
            (at[binned], calls.bins[binned], -counts[binned]),
            (at[cells], further_bins, counts[cells]),
        ),
        strange=Counted.join((strange["entry"], 0, strange["strange"])),
        sure=Counted.join(
            (scored["entry"], sure_of[scored["sure_levels"], place], scored["count"]),
            (at, sure_of[rules.sure_levels(calls.scores), place_of[calls.stages]], -counts),
            (at, place_of[people.stages], counts),
        ),
        called=Counted.join(
            (scored["entry"], 0, scored["called"] * (scored["stage"] != caller.debris)),
            (at, 0, counts * caller.called(said) - counts * caller.called(calls)),
        )
        if rules.working_point
        else None,
        basis=basis,
        evidence=basis.evidence() if basis else None,
        reading=_reading(listed, place_of[basis.stage_ids if basis else []], place_of[coarse]),
        timeline=timeline,
        labels=len(people.cells),
    )


def _counting(project: Project, sums: NDArray[Any]) -> NDArray[Any]:
    return sums if project.count_border else sums.compress(~sums["on_border"])


def _timeline(images: Sequence[Any], known: dict[int, Sample]) -> Timeline:
    _, _, wells, reasons, _, points, seconds = zip(*images, strict=True) if images else [()] * 7
    sample_ids = np.array([id_ or 0 for id_ in wells], np.int64)
    barred = np.isin(sample_ids, [id_ for id_, sample in known.items() if sample.excluded])
    kept = ~barred & np.array([not reason for reason in reasons], bool)
    return Timeline(np.array(points, np.int64) + 1, np.array(seconds, float), sample_ids, kept)


def _reading(listed: Sequence[Stage], predicted: Ints, coarse: Ints) -> Reading:
    """A stage holds those under it. It is a share of the cells; `not a cell`, of all outlines."""
    ids, parent_ids = np.array([(stage.id, stage.parent_id or NO_STAGE) for stage in listed]).T
    step = (parent_ids[:, None] == ids).astype(np.int64)
    above = sum(np.linalg.matrix_power(step, depth) for depth in range(LEVELS))
    is_cell = np.array([not stage.built_in for stage in listed])
    below = (is_cell[:, None] | ~is_cell).astype(np.int64)
    return Reading(np.asarray(above), below, predicted, coarse.tolist())


def _column_lookup(stage_ids: Sequence[int]) -> Ints:
    lookup = np.zeros(max(stage_ids) + 1, np.int64)
    lookup[stage_ids] = np.arange(len(stage_ids))
    return lookup
