"""Model versions, and the one pointer that says whose predictions count."""

import time
from collections.abc import Sequence

from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from celltally.db.tables import Model, Project, ScoreFile
from celltally.learning.thresholds import Thresholds
from celltally.services.images import catalogue
from celltally.storage.folder import DataFolder
from celltally.storage.scores import Predictions


def published(session: Session, project: Project) -> Model | None:
    return session.get(Model, project.model_id) if project.model_id else None


def in_use(session: Session, project: Project) -> Sequence[Model]:
    """The published model and any newer ones, newest first."""
    query = select(Model).filter_by(project_id=project.id, replaced_at=None)
    return session.scalars(query.order_by(Model.version.desc())).all()


def add_model(
    session: Session, project: Project, learner: str, key: str, labels: int, stage_ids: list[int]
) -> None:
    last = session.scalar(select(func.max(Model.version)).filter_by(project_id=project.id))
    session.add(
        Model(
            project_id=project.id,
            version=(last or 0) + 1,
            learner=learner,
            labels=labels,
            stage_ids=stage_ids,
            key=key,
        )
    )


def publish(session: Session, model_id: int) -> None:
    model = session.get_one(Model, model_id)
    if model.replaced_at is None:
        older = update(Model).filter_by(project_id=model.project_id, replaced_at=None)
        session.execute(older.where(Model.version < model.version).values(replaced_at=time.time()))
        session.get_one(Project, model.project_id).model_id = model.id


def withdraw(session: Session, project: Project) -> None:
    """Go back to having no model, because the labels no longer support one."""
    current = update(Model).filter_by(project_id=project.id, replaced_at=None)
    session.execute(current.values(replaced_at=time.time()))
    session.get_one(Project, project.id).model_id = None


def thresholds(project: Project) -> Thresholds:
    return Thresholds(accept=project.accept, review=project.review)


def predictions(
    session: Session, folder: DataFolder, project: Project, model: Model | None = None
) -> Predictions:
    """Those of the published model, unless another is given."""
    files = select(ScoreFile.key).filter_by(model_id=model.id if model else project.model_id)
    keys = session.scalars(files).all()
    return Predictions(folder, keys, catalogue(session, project), thresholds(project))
