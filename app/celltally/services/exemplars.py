"""Labelled cells of each stage, for a labeller to compare a cell with."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select
from sqlalchemy.orm import Session

from celltally.db.tables import Lease, Project, User
from celltally.services import labels, models, second_looks, stages
from celltally.services.assessment import held_out_of
from celltally.storage.folder import DataFolder

EACH = 6


@dataclass(frozen=True)
class Exemplars:
    stage: str
    cells: list[int]  # the clearest first


def of_stages(
    session: Session, folder: DataFolder, project: Project, user: User
) -> list[Exemplars]:
    """They depend on no cell that is being asked about, so they give no prediction away."""
    people = labels.labelled(session, project)
    clearness = _clearness(session, folder, project, people)
    order = np.lexsort((-clearness, people.on_border))
    order = order[~np.isin(people.cells[order], _to_be_asked(session, project, user))]
    cells, given = people.cells[order], people.stages[order]
    return [
        Exemplars(stage.name, cells[given == stage.id][:EACH].tolist())
        for stage in stages.list_stages(session, project)
    ]


def _clearness(
    session: Session, folder: DataFolder, project: Project, people: labels.Labelled
) -> NDArray[np.float64]:
    """The held-out confidence in each label; negative if in another stage, 0 if unknown."""
    clearness = np.zeros(len(people.cells))
    if models.published(session, project):
        held = held_out_of(session, folder, project)[1]
        _, own, rows = np.intersect1d(people.cells, held.cells, return_indices=True)
        agrees = held.predicted[rows] == people.stages[own]
        clearness[own] = np.where(agrees, 1, -1) * held.confidence[rows]
    return clearness


def _to_be_asked(session: Session, project: Project, user: User) -> list[int]:
    """A second opinion is not blind once the cell has been seen under the first one's stage."""
    held = select(Lease.cell_id).filter_by(project_id=project.id, user_id=user.id)
    return list(session.scalars(held.union(second_looks.wanted(project, user))))
