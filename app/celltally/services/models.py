"""Model versions, and the one pointer that says whose predictions count."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session

from celltally.db.tables import Model, Project, ScoreFile, Stage
from celltally.errors import ConflictError, NotFoundError
from celltally.learning.stage_tree import StageTree
from celltally.learning.thresholds import Thresholds
from celltally.services import jobs
from celltally.services.images import catalogue
from celltally.storage.folder import DataFolder
from celltally.storage.scores import Predictions, Rules

KEPT = 30  # the newest versions keep their training rows, and so can be pinned


def published(session: Session, project: Project) -> Model | None:
    return session.get(Model, project.model_id) if project.model_id else None


def need_published(session: Session, project: Project) -> tuple[Model, str]:
    """With the key of its training rows."""
    model = published(session, project)
    if model is None or model.key is None:
        raise NotFoundError("There is no model yet. Label cells of at least two stages.")
    return model, model.key


def newest(session: Session, project: Project) -> Model | None:
    """The one that the queue comes from."""
    model = session.scalar(_versions(project).limit(1))
    return model if model and not model.withdrawn else None


def wanted(session: Session, project: Project) -> Model | None:
    """The one that should be published."""
    return session.get(Model, project.pinned_id) if project.pinned_id else newest(session, project)


def list_versions(session: Session, project: Project) -> list[Model]:
    """Those that can be pinned, newest first."""
    query = _versions(project).where(Model.key.is_not(None), ~Model.withdrawn)
    return list(session.scalars(query))


def add_model(
    session: Session,
    project: Project,
    learner: str,
    key: str,
    labels: int,
    stage_ids: list[int],
    report: dict[str, Any],
) -> None:
    last = session.scalar(select(func.max(Model.version)).filter_by(project_id=project.id))
    facts = {"learner": learner, "labels": labels, "stage_ids": stage_ids, "report": report}
    session.add(Model(project_id=project.id, version=(last or 0) + 1, key=key, **facts))


def publish(session: Session, model_id: int) -> None:
    model = session.get_one(Model, model_id)
    project = session.get_one(Project, model.project_id)
    if not model.withdrawn and project.pinned_id in (None, model.id):
        project.model_id = model.id


def pin(session: Session, project: Project, version: int | None) -> None:
    """Counts stay with this version while labelling and training go on. None lets them follow."""
    model = session.scalar(_versions(project).filter_by(version=version))
    if version is not None and model is None:
        raise NotFoundError(f"There is no model {version}.")
    if model and (model.withdrawn or model.key is None):
        raise ConflictError(f"Model {version} is too old, or predicts a stage that is gone.")
    session.get_one(Project, project.id).pinned_id = model.id if model else None
    jobs.enqueue(session, project, "score")


def withdraw(session: Session, project: Project, stage_id: int | None = None) -> bool:
    """Stop using the models that predict this stage; or, with none given, all but a pinned one.

    Returns whether there were any.
    """
    project = session.get_one(Project, project.id)
    standing = session.scalars(_versions(project).where(~Model.withdrawn)).all()
    gone = [
        m for m in standing if (stage_id in m.stage_ids if stage_id else m.id != project.pinned_id)
    ]
    for model in gone:
        model.withdrawn = True
        project.model_id = None if project.model_id == model.id else project.model_id
        project.pinned_id = None if project.pinned_id == model.id else project.pinned_id
    return bool(gone)


def thresholds(project: Project) -> Thresholds:
    return Thresholds(accept=project.accept, review=project.review)


def predictions(
    session: Session, folder: DataFolder, project: Project, model: Model | None = None
) -> Predictions:
    """Those of the published model, unless another is given."""
    files = select(ScoreFile.key).filter_by(model_id=model.id if model else project.model_id)
    keys: Sequence[str] = session.scalars(files).all()
    rules = _rules(session, project, model or published(session, project))
    return Predictions(folder, keys, catalogue(session, project), rules)


def stage_tree(session: Session, project: Project) -> StageTree:
    query = select(Stage.id, Stage.parent_id).filter_by(project_id=project.id).order_by(Stage.id)
    return StageTree(tuple((id_, parent) for id_, parent in session.execute(query) if parent))


def _rules(session: Session, project: Project, model: Model | None) -> Rules:
    """A model's sums up the tree hold only for the tree that it was fitted with."""
    if model is None:
        return Rules(thresholds(project), False, None)
    tree, positive = stage_tree(session, project), project.positive_id
    same = tuple(map(tuple, model.report["tree"])) == tree.pairs
    known = any(positive in tree.line(stage) for stage in model.stage_ids)
    calls = same and known and model.report["positive"] == positive
    return Rules(thresholds(project), same, project.working_point if calls else None)


def _versions(project: Project) -> Select[Model]:
    return select(Model).filter_by(project_id=project.id).order_by(Model.version.desc())
