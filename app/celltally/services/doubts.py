"""Labelled cells beside what the model made of them when their image was held out."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select
from sqlalchemy.orm import Session

from celltally.db.tables import Label, Project, Vote
from celltally.services import labels, stages
from celltally.services.assessment import held_out_of
from celltally.storage.folder import DataFolder
from celltally.storage.models import HeldOut

DOUBTED_ABOVE = 0.6  # the model's confidence in another stage


@dataclass(frozen=True)
class Judged:
    cell: int
    label: str  # as it stands now
    predicted: str
    confidence: float


@dataclass(frozen=True)
class JudgedList:
    total: int
    cells: list[Judged]  # the surest first


def confused(
    session: Session, folder: DataFolder, project: Project, label: int, predicted: int, page: slice
) -> JudgedList:
    """One square of the confusion matrix, by stage ids."""
    held = held_out_of(session, folder, project)[1]
    return _listed(
        session, project, held, (held.stages == label) & (held.predicted == predicted), page
    )


def doubted(session: Session, folder: DataFolder, project: Project, page: slice) -> JudgedList:
    """Labels that the model is fairly sure are wrong, until a person has looked at them again."""
    held = held_out_of(session, folder, project)[1]
    rechecked = select(Vote.cell_id).join(Label, Label.id == Vote.label_id)
    settled = session.scalars(
        rechecked.where(Vote.project_id == project.id, Label.reason == "recheck")
    )
    chosen = (held.predicted != held.stages) & (held.confidence > DOUBTED_ABOVE)
    return _listed(session, project, held, chosen & ~np.isin(held.cells, settled.all()), page)


def _listed(
    session: Session, project: Project, held: HeldOut, chosen: NDArray[np.bool_], page: slice
) -> JudgedList:
    people = labels.labelled(session, project)
    standing = dict(zip(people.cells.tolist(), people.stages.tolist(), strict=True))
    names = {stage.id: stage.name for stage in stages.list_stages(session, project)}
    rows = np.flatnonzero(chosen & np.isin(held.cells, people.cells))
    shown = rows[np.argsort(-held.confidence[rows], kind="stable")][page]
    columns = (
        held.cells[shown].tolist(),
        held.predicted[shown].tolist(),
        held.confidence[shown].tolist(),
    )
    return JudgedList(
        len(rows),
        [
            Judged(c, names[standing[c]], names[p], sure)
            for c, p, sure in zip(*columns, strict=True)
        ],
    )
