"""People's labels, set against predictions that were made without them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy.orm import Session

from celltally.db.tables import Project
from celltally.learning.bins import assign_bins
from celltally.services import audits, models
from celltally.services.labels import Labelled
from celltally.statistics.evidence import AUDITED, CHOSEN, QUEUED, Evidence
from celltally.statistics.skips import one_sided_skips
from celltally.storage.catalogue import Ints
from celltally.storage.folder import DataFolder
from celltally.storage.models import load_bins, load_held_out
from celltally.storage.scores import NO_BIN, Calls


@dataclass(frozen=True)
class Basis:
    stage_ids: list[int]  # that the model predicts, ascending
    bins: NDArray[np.float32]
    cells: Ints  # of the whole project, by bin
    labels: Ints  # by how they came about, bin, and stage or coarse label
    coarse: dict[int, NDArray[np.bool_]]  # the stages under each one that has coarse labels
    skipped: NDArray[np.float64]  # by stage, the audits that may have been skipped for being of it

    def evidence(self, planned_audits: float = 0) -> Evidence:
        return self._by_plan(planned_audits)

    @cached_property
    def _by_plan(self) -> Callable[[float], Evidence]:
        coarse = np.reshape([*self.coarse.values()], (-1, len(self.stage_ids)))
        return Evidence.by_plan(self.bins, self.cells, self.labels, coarse, self.skipped)


def basis(
    session: Session,
    folder: DataFolder,
    project: Project,
    people: Labelled,
    calls: Calls,
    tallies: NDArray[Any],
) -> Basis | None:
    """`calls` are the published model's for the labelled cells, and `tallies` its bins of all."""
    model = models.published(session, project)
    if model is None or model.key is None:
        return None
    bins, held = load_bins(folder, model.key), load_held_out(folder, model.key)
    # A cell that the model learned from is judged by its held-out prediction instead.
    places = calls.bins.copy()
    _, ours, theirs = np.intersect1d(people.cells, held.cells, True, return_indices=True)
    places[ours] = assign_bins(bins, held.probabilities[theirs])
    cells = np.bincount(tallies["bin"], tallies["count"], len(bins)).astype(np.int64)
    np.subtract.at(cells, calls.bins[calls.bins != NO_BIN], 1)
    np.add.at(cells, places[places != NO_BIN], 1)

    audited = audits.outcomes(session, project)
    kinds, answers = _provenance(audited, people)
    # Inherited labels show what each stage looks like to the model, and nothing of this mix.
    inherited = held.cells < 0
    places = np.append(places, assign_bins(bins, held.probabilities[inherited]))
    kinds = np.append(kinds, np.full(inherited.sum(), CHOSEN))
    answers, tree = np.append(answers, held.stages[inherited]), models.stage_tree(session, project)
    said, which = np.unique(answers, return_inverse=True)
    # Dropping the labels of sub-stages that an older model lacks would shrink their parent's share.
    answers = np.array([tree.nearest(s, model.stage_ids) for s in said.tolist()], int)[which]
    given = np.append(answers, people.stages)
    coarse = {
        stage: tree.within(np.array(model.stage_ids), stage)
        for stage in tree.divided(model.stage_ids)
        if stage in given and stage not in model.stage_ids
    }
    matches = answers[:, None] == [*model.stage_ids, *coarse]
    rows, columns = np.nonzero(matches & (places != NO_BIN)[:, None])
    labels = np.zeros((3, len(bins), matches.shape[1]), np.int64)
    np.add.at(labels, (kinds[rows], places[rows], columns), 1)
    return Basis(model.stage_ids, bins, cells, labels, coarse, _skips(audited, model.stage_ids))


def _skips(outcomes: list[audits.Outcome], stage_ids: list[int]) -> NDArray[np.float64]:
    pairs = np.reshape([(each.predicted or 0, each.stage or 0) for each in outcomes], (-1, 2, 1))
    marks = pairs == stage_ids
    return one_sided_skips(marks[:, 0], marks[:, 1], skipped=pairs[:, 1, 0] == 0)


def _provenance(outcomes: list[audits.Outcome], people: Labelled) -> tuple[Ints, Ints]:
    """How each label came about, and its stage: for an audit, the one that was given blind."""
    blind = {audit.cell: audit.stage for audit in outcomes if audit.stage}
    audited = np.isin(people.cells, list(blind))
    answers = people.stages.copy()
    answers[audited] = [blind[cell] for cell in people.cells[audited].tolist()]
    return np.where(audited, AUDITED, np.where(people.queued, QUEUED, CHOSEN)), answers
