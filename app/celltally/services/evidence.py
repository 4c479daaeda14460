"""People's labels, set against predictions that were made without them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy.orm import Session

from celltally.db.tables import Project
from celltally.learning.bins import assign_bins
from celltally.services import audits, models
from celltally.services.labels import Labelled
from celltally.statistics.evidence import AUDITED, CHOSEN, QUEUED, Evidence
from celltally.storage.catalogue import Ints
from celltally.storage.folder import DataFolder
from celltally.storage.models import load_bins, load_held_out
from celltally.storage.scores import NO_BIN, Calls


@dataclass(frozen=True)
class Basis:
    stage_ids: list[int]  # that the model predicts, ascending
    bins: NDArray[np.float32]
    cells: Ints  # of the whole project, by bin
    labels: Ints  # by how they came about, bin and stage

    def evidence(self, planned_audits: float = 0) -> Evidence:
        return Evidence.of(self.bins, self.cells, self.labels, planned_audits)


def basis(
    session: Session,
    folder: DataFolder,
    project: Project,
    people: Labelled,
    calls: Calls,
    tallies: NDArray[Any],
) -> Basis | None:
    """`calls` are the published model's for the labelled cells, and `tallies` for all."""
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

    kinds, answers = _provenance(session, project, people)
    usable = (places != NO_BIN) & np.isin(answers, model.stage_ids)
    labels = np.zeros((3, *bins.shape), np.int64)
    columns = np.searchsorted(model.stage_ids, answers[usable])
    np.add.at(labels, (kinds[usable], places[usable], columns), 1)
    return Basis(model.stage_ids, bins, cells, labels)


def _provenance(session: Session, project: Project, people: Labelled) -> tuple[Ints, Ints]:
    """How each label came about, and its stage: for an audit, the one that was given blind."""
    blind = {audit.cell: audit.stage for audit in audits.outcomes(session, project) if audit.stage}
    audited = np.isin(people.cells, list(blind))
    answers = people.stages.copy()
    answers[audited] = [blind[cell] for cell in people.cells[audited].tolist()]
    return np.where(audited, AUDITED, np.where(people.queued, QUEUED, CHOSEN)), answers
