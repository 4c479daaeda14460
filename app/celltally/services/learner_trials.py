"""The learners side by side on a project's own labels, and which one to use."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from pydantic import TypeAdapter
from sqlalchemy import select
from sqlalchemy.orm import Session

from celltally.db.tables import Job, Project
from celltally.errors import ConflictError
from celltally.services import jobs, models
from celltally.statistics.proportions import Proportion

FEWEST_LABELS = 50
GROWTH = 1.5  # of the labels, after which the comparison is out of date
CLEAR = 1.96  # standard errors


@dataclass(frozen=True)
class Trial:
    learner: str
    accuracy: Proportion
    balanced_accuracy: float
    sure: Proportion  # the held-out labels above the threshold, and how many of them were right
    seconds: float
    # Of the labels that only one of this learner and the default got right: its own, the default's.
    wins: int
    losses: int


@dataclass(frozen=True)
class Trials:
    labels: int
    trials: list[Trial]
    recommended: str | None
    running: bool
    due: bool


def report(session: Session, project: Project) -> Trials:
    trials = TypeAdapter(list[Trial]).validate_python(project.comparison.get("trials", []))
    labels, model = project.comparison.get("labels", 0), models.newest(session, project)
    latest = select(Job.state).filter_by(project_id=project.id, kind="compare")
    state = session.scalar(latest.order_by(Job.id.desc()).limit(1))
    grown = model is not None and model.labels >= max(FEWEST_LABELS, GROWTH * labels)
    best = _recommended(trials, project.accept) if trials else None
    return Trials(labels, trials, best, state in jobs.OPEN, grown and state in (None, "done"))


def start(session: Session, project: Project) -> Job:
    model = models.newest(session, project)
    if model is None or model.labels < FEWEST_LABELS:
        raise ConflictError(f"The learners can be compared from {FEWEST_LABELS} labels on.")
    return jobs.enqueue(session, project, "compare")


def save(session: Session, project: Project, found: Mapping[str, Any]) -> None:
    """`found` has what `compute.comparing.trial` gave for each learner."""
    default = found["default"]["right"]
    trials = [asdict(_trial(name, each, default)) for name, each in found.items() if each]
    session.get_one(Project, project.id).comparison = {
        "labels": found["default"]["labels"],
        "trials": trials,
    }


def _trial(learner: str, found: Mapping[str, Any], default: Any) -> Trial:
    right, stages = found["right"], found["stages"]
    return Trial(
        learner=learner,
        accuracy=Proportion.among(right),
        balanced_accuracy=float(np.mean([right[stages == s].mean() for s in np.unique(stages)])),
        sure=Proportion.among(right[found["sure"]]),
        seconds=found["seconds"],
        wins=int((right & ~default).sum()),
        losses=int((default & ~right).sum()),
    )


def _recommended(trials: list[Trial], accept: float) -> str:
    """The default, unless another beats it by McNemar's test and its confidence holds."""
    better = [
        trial
        for trial in trials
        if trial.wins - trial.losses > CLEAR * (trial.wins + trial.losses) ** 0.5
        and (trial.learner != "paper" or (trial.sure.share or 0) >= accept)
    ]
    return max(better, key=lambda t: t.wins - t.losses).learner if better else "default"
