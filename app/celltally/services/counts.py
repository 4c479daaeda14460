"""How many cells each stage has in each group, split by source."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select
from sqlalchemy.orm import Session

from celltally.db.tables import Image, Project, Sample, Stage
from celltally.learning.thresholds import SOURCES
from celltally.services import labels, models, samples, stages
from celltally.services.images import in_project
from celltally.statistics.shares import Shares, plain_shares
from celltally.storage.catalogue import Ints
from celltally.storage.folder import DataFolder
from celltally.storage.scores import NO_MODEL, NO_STAGE

By = Literal["project", "image", "well", "treatment"]
HUMAN = SOURCES.index("human")


@dataclass(frozen=True)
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
    unclassified: int  # of the whole group, like `total`


@dataclass(frozen=True)
class Counts:
    groups: Sequence[str]
    stages: Sequence[Stage]
    table: Ints  # groups × stages, then one for "no stage" × sources

    def rows(self, groups: slice = slice(None)) -> Iterator[CountRow]:
        """A row for every stage of each of these groups, zeros included."""
        table = self.table[groups]
        counts = table[:, :-1].sum(axis=2)
        rolled, unclassified = counts @ self._rollup(), table[:, -1, NO_MODEL]
        totals = counts @ self._is_cell() + unclassified
        shares = self._shares(table)
        for g, group in enumerate(self.groups[groups]):
            per_stage = (counts, shares.fraction, shares.low, shares.high, table[:, :-1], rolled)
            total, left = int(totals[g]), int(unclassified[g])
            for stage, count, share, low, high, sources, with_substages in zip(
                self.stages, *(array[g].tolist() for array in per_stage), strict=True
            ):
                fraction = None if math.isnan(share) else share
                human, auto, provisional, uncertain = sources[:NO_MODEL]
                yield CountRow(
                    group, stage.name, count, total, fraction, low, high,
                    human, auto, provisional, uncertain, with_substages, left,
                )  # fmt: skip

    def _shares(self, table: Ints) -> Shares:
        # A stage is a share of the cells; `not a cell` is a share of all that was outlined.
        denominators = self._is_cell()[:, None] | ~self._is_cell()[None, :]
        counts, human = table[:, :-1].sum(axis=2), table[:, :-1, HUMAN]
        labelled = human @ self._rollup()
        return plain_shares(
            called=counts @ self._rollup(),
            among=counts @ denominators,
            labelled=labelled,
            others=human @ denominators - labelled,
            unlabelled=(table.sum(axis=(1, 2)) - human.sum(axis=1))[:, None],
        )

    def _is_cell(self) -> NDArray[np.bool_]:
        return np.array([not stage.built_in for stage in self.stages])

    def _rollup(self) -> Ints:
        """[i, j] is 1 where stage i is stage j or lies under it."""
        ids = np.array([stage.id for stage in self.stages])
        parent_ids = np.array([stage.parent_id or NO_STAGE for stage in self.stages])
        step = (parent_ids[:, None] == ids).astype(np.int64)
        return np.asarray(sum(np.linalg.matrix_power(step, n) for n in range(stages.LEVELS)))


def count(session: Session, folder: DataFolder, project: Project, by: By) -> Counts:
    """The model's tallies, with each labelled cell moved to the stage that a person gave it."""
    columns = (Image.name, Image.sample_id, Image.cell_count, Image.border_count)
    images = session.execute(select(*columns).where(in_project(project)).order_by(Image.id)).all()
    groups, group_of = _groups(session, project, by, images)
    stage_list = stages.list_stages(session, project)
    table = np.zeros((len(groups), len(stage_list) + 1, len(SOURCES)), np.int64)
    column_of = _column_lookup([*(stage.id for stage in stage_list), NO_STAGE])

    def add(entries: Any, stage_ids: Any, sources: Any, amounts: Any) -> None:
        np.add.at(table, (group_of[entries], column_of[stage_ids], sources), amounts)

    predictions = models.predictions(session, folder, project)
    tallies = predictions.tallies()
    tallies = tallies[project.count_border | ~tallies["on_border"]]
    add(tallies["entry"], tallies["stage"], tallies["source"], tallies["count"])

    sizes = np.array([n if project.count_border else n - edge for _, _, n, edge in images], int)
    add(predictions.unscored, NO_STAGE, NO_MODEL, sizes[predictions.unscored])

    people = labels.labelled(session, project)
    counted = project.count_border | ~people.on_border
    ordinals = predictions.catalogue.ordinals(people.images, people.positions)[counted]
    entries, calls = predictions.catalogue.locate(ordinals)[0], predictions.calls(ordinals)
    add(entries, calls.stages, calls.sources, -1)
    add(entries, people.stages[counted], HUMAN, 1)
    return Counts(groups, stage_list, table)


def _column_lookup(stage_ids: Sequence[int]) -> Ints:
    lookup = np.zeros(max(stage_ids) + 1, np.int64)
    lookup[stage_ids] = np.arange(len(stage_ids))
    return lookup


def _groups(
    session: Session, project: Project, by: By, images: Sequence[Any]
) -> tuple[list[str], Ints]:
    """The groups' names, and the group of each image."""
    if by == "project":
        return [project.name], np.zeros(len(images), np.int64)
    if by == "image":
        return [image.name for image in images], np.arange(len(images))
    name_of = samples.well_name if by == "well" else samples.treatment_name
    known = samples.by_id(session, project)
    used = {image.sample_id for image in images}
    ordered = sorted(used, key=lambda sample_id: _order(known.get(sample_id), by))
    names = {sample_id: name_of(known.get(sample_id)) or f"(no {by})" for sample_id in ordered}
    index = {name: i for i, name in enumerate(dict.fromkeys(names.values()))}
    return list(index), np.array([index[names[image.sample_id]] for image in images], np.int64)


def _order(sample: Sample | None, by: By) -> tuple[Any, ...]:
    if sample is None:
        return (2,)
    if by == "well":
        return 0, sample.plate, len(sample.well or ""), sample.well or ""
    return int(sample.role != "negative"), sample.treatment or "", sample.dose or 0
