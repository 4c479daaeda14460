"""How good the published model is, judged only on labels that it had not seen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from celltally.db.tables import Block, Image, Job, Model, Project
from celltally.learning.held_out import FEWEST_GROUPS
from celltally.learning.learners import ViewScore
from celltally.learning.stage_tree import StageTree
from celltally.services import advice, audits, models, stages
from celltally.services.images import in_project
from celltally.statistics.proportions import Proportion
from celltally.storage.folder import DataFolder
from celltally.storage.models import HeldOut, load_held_out


@dataclass(frozen=True)
class StageScore:
    id: int
    name: str
    recall: Proportion
    predicted_as: list[int]  # its row of the confusion matrix, in the order of the stages


@dataclass(frozen=True)
class WorkingPoint:
    threshold: float
    accepted: float  # the share of the unlabelled cells
    accuracy: Proportion  # of the held-out labels above it


@dataclass(frozen=True)
class Pretrained:
    state: Literal["used", "working", "unused", "off", "unavailable"]
    cells: int  # that have the view
    cause: str | None  # why it is unavailable


@dataclass(frozen=True)
class Assessment:
    version: int
    learner: str
    labels: int
    inherited: int  # of them, from a model file
    pinned: bool
    held_out: Proportion  # the queue picks hard cells, so this tends to be too low
    audited: Proportion  # held-out too, but a fair sample of the unlabelled cells
    auto_accepted: Proportion  # audits that were above the threshold before their label came
    audits_skipped: int
    discount: float  # below 1 if audits have lowered every confidence
    levels: list[Proportion]  # held-out accuracy at each level above the finest, from the top
    stages: list[StageScore]
    weakest: str | None
    unpredictable: list[str]
    views: list[ViewScore]
    pretrained: Pretrained
    curve: list[tuple[int, float]]  # labels, and the linear view's held-out accuracy
    working_points: list[WorkingPoint]
    advice: list[str]
    too_few_images: bool = False  # have labels, so only the audits give percentages


def held_out_of(session: Session, folder: DataFolder, project: Project) -> tuple[Model, HeldOut]:
    model, key = models.need_published(session, project)
    return model, load_held_out(folder, key).fine


def assess(session: Session, folder: DataFolder, project: Project, pretrained: bool) -> Assessment:
    model, held = held_out_of(session, folder, project)
    listed, audited = stages.list_stages(session, project), audits.outcomes(session, project)
    right = held.predicted == held.stages
    scores = _stage_scores(held, [(s.id, s.name) for s in listed if s.id in model.stage_ids])
    calls = dict(zip(held.cells.tolist(), held.predicted.tolist(), strict=True))
    accepted = [a for a in audited if a.stage and a.confidence > project.accept]
    tree = models.stage_tree(session, project)
    # A coarse answer can show that a sub-stage was wrong, but not that it was right.
    accepted = [a for a in accepted if a.stage not in tree.line(a.predicted or 0)[:-1]]
    views = [ViewScore(**view) for view in model.report["views"]]
    unpredictable = [stage.name for stage in stages.unpredictable(listed, model)]
    curve = [(size, accuracy) for size, accuracy in model.report.get("curve", [])]
    confusion = {score.name: score.predicted_as for score in scores}
    found = Assessment(
        version=model.version,
        learner=model.learner,
        labels=model.labels,
        inherited=model.report["inherited"],
        pinned=model.id == project.pinned_id,
        held_out=Proportion.among(right),
        audited=Proportion.among(
            np.array([calls[a.cell] == a.stage for a in audited if a.stage and a.cell in calls])
        ),
        auto_accepted=Proportion.among(np.array([a.is_right(tree) for a in accepted])),
        audits_skipped=sum(audit.stage is None for audit in audited),
        discount=model.report["discount"],
        levels=_levels(load_held_out(folder, model.key or ""), tree),
        stages=scores,
        weakest=_weakest(scores),
        unpredictable=unpredictable,
        views=views,
        pretrained=_pretrained(session, project, views, pretrained),
        curve=curve,
        working_points=[
            WorkingPoint(
                percent / 100, share, Proportion.among(right[held.confidence > percent / 100])
            )
            for percent, share in list(enumerate(model.report["share_above"]))[50:100]
        ],
        advice=advice.advise(confusion, unpredictable, curve),
    )
    return _withheld(found) if _too_few_images(session, folder, project, model) else found


def _too_few_images(session: Session, folder: DataFolder, project: Project, model: Model) -> bool:
    """Whether single cells were held out, although there are other images to be right about."""
    if len(np.unique(folder.array("models", model.key or "", "images"))) >= FEWEST_GROUPS:
        return False
    some = select(Image.id).where(in_project(project), Image.cell_count > 0).limit(FEWEST_GROUPS)
    return len(session.scalars(some).all()) == FEWEST_GROUPS


def _withheld(found: Assessment) -> Assessment:
    """A model can be right on 90% of its own images' other cells, and on 30% of the rest."""
    return replace(
        found,
        too_few_images=True,
        held_out=replace(found.held_out, share=None),
        levels=[replace(level, share=None) for level in found.levels],
        stages=[replace(s, recall=replace(s.recall, share=None)) for s in found.stages],
        working_points=[
            replace(p, accuracy=replace(p.accuracy, share=None)) for p in found.working_points
        ],
    )


def _levels(held: HeldOut, tree: StageTree) -> list[Proportion]:
    levels = []
    for depth in range(max(len(tree.line(stage)) for stage in held.stage_ids.tolist()) - 1):
        truth = tree.cut(held.stages, depth)
        told = np.isin(truth, tree.cut(held.stage_ids, depth))
        levels.append(Proportion.among((tree.cut(held.predicted, depth) == truth)[told]))
    return levels


def _stage_scores(held: HeldOut, known: Sequence[tuple[int, str]]) -> list[StageScore]:
    predicted, scores = held.predicted, []
    for stage_id, name in known:
        calls = predicted[held.stages == stage_id]
        row = [int(np.count_nonzero(calls == other)) for other, _ in known]
        scores.append(StageScore(stage_id, name, Proportion.among(calls == stage_id), row))
    return scores


def _weakest(scores: Sequence[StageScore]) -> str | None:
    """By the interval's lower end, so that a stage with hardly any labels counts as weak."""
    weakest = min(scores, key=lambda score: score.recall.low)
    return weakest.name if weakest.recall.low < 0.9 else None


def _pretrained(
    session: Session, project: Project, views: Sequence[ViewScore], on: bool
) -> Pretrained:
    described = (
        select(func.sum(Image.cell_count)).join(Block).where(Block.descriptions_key.is_not(None))
    )
    cells = session.scalar(described.where(in_project(project))) or 0
    latest = select(Job).filter_by(project_id=project.id, kind="describe").order_by(Job.id.desc())
    job = session.scalar(latest.limit(1))
    if job and on and job.state in ("waiting", "running"):
        return Pretrained("working", cells, None)
    if any(view.name.startswith("pretrained") for view in views):
        return Pretrained("used", cells, None)
    if job and on and job.state != "done":
        return Pretrained("unavailable", cells, job.error or "Its job was cancelled.")
    return Pretrained("unused" if on else "off", cells, None)
