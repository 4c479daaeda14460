"""The positive stage: sensitivity and specificity, and which cells the working point calls."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sqlalchemy.orm import Session

from celltally.db.tables import Project
from celltally.learning.thresholds import SOURCES
from celltally.services import models, stages
from celltally.statistics.proportions import Proportion
from celltally.storage.folder import DataFolder
from celltally.storage.models import load_held_out
from celltally.storage.scores import Calls, Rules

POINTS = (0.001, 0.002, 0.005, *(step / 100 for step in range(1, 100)), 0.995, 0.998, 0.999)


@dataclass(frozen=True)
class Point:
    working_point: float
    sensitivity: Proportion  # of the positive labels, those that are called
    specificity: Proportion  # of the others, those that are not


@dataclass(frozen=True)
class Screening:
    """From held-out labels. `chosen` is None, and `curve` empty, until both sides have labels."""

    stage: str | None
    working_point: float
    chosen: Point | None
    curve: list[Point]


def screening(session: Session, folder: DataFolder, project: Project) -> Screening:
    listed, model = stages.list_stages(session, project), models.published(session, project)
    stage = next((stage for stage in listed if stage.id == project.positive_id), None)
    unknown = Screening(stage.name if stage else None, project.working_point, None, [])
    if stage is None or model is None or model.key is None:
        return unknown
    held, tree = load_held_out(folder, model.key), models.stage_tree(session, project)
    scores, positive = (
        held.scores @ tree.within(held.stage_ids, stage.id),
        tree.within(held.stages, stage.id),
    )
    # A label above the positive stage does not say which it is, and debris is neither.
    negative = ~positive & ~np.isin(held.stages, [*tree.line(stage.id), listed[-1].id])
    if not (positive.any() and negative.any()):
        return unknown
    scores[held.predicted == listed[-1].id] = 0  # as in `called`
    chosen, *curve = (
        Point(at, Proportion.among(scores[positive] >= at), Proportion.among(scores[negative] < at))
        for at in (project.working_point, *POINTS)
    )
    return Screening(stage.name, project.working_point, chosen, curve)


class Caller:
    """Calls a cell positive by its label where that tells, or else by its score."""

    def __init__(self, session: Session, project: Project, rules: Rules) -> None:
        self._rules, self._positive = rules, project.positive_id or 0
        self._tree = models.stage_tree(session, project)
        self.debris = stages.list_stages(session, project)[-1].id

    def called(self, calls: Calls) -> NDArray[np.bool_]:
        open_ = np.isin(calls.stages, self._tree.line(self._positive)[:-1])
        told = (calls.sources == SOURCES.index("human")) & ~open_
        by_score = self._rules.called(calls.scores) & (calls.scores["stage"] != self.debris)
        return bool(self._rules.working_point) & np.where(
            told, self._tree.within(calls.stages, self._positive), by_score
        )
