"""Labels whose cell lost its outline. They count for nothing until a person places them again."""

from dataclasses import dataclass

import numpy as np
from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from celltally.db.tables import Cell, FormerCell, Image, Project, Stage, User, Vote
from celltally.errors import InputError, NotFoundError
from celltally.imaging.patches import Patches
from celltally.services import images, labels
from celltally.storage.folder import DataFolder
from celltally.storage.outlined import Shape

CANDIDATE_SHARE = 0.1  # of the old outline, or a half of the new one
MOST_CANDIDATES = 6


@dataclass(frozen=True)
class Review:
    cell: int
    image_id: int
    image: str
    x: float
    y: float
    stage: str
    cause: str  # split, merged, moved or lost
    candidates: list[int]  # the cells that lie where it was


def is_open(project: Project) -> ColumnElement[bool]:
    labelled = select(Vote.cell_id).where(Vote.project_id == project.id, Vote.stage_id.is_not(None))
    return FormerCell.cell_id.in_(labelled) & ~FormerCell.settled


def count_open(session: Session, project: Project) -> int:
    return session.scalar(select(func.count()).where(is_open(project))) or 0


def list_open(
    session: Session, folder: DataFolder, project: Project, offset: int, limit: int
) -> list[Review]:
    query = select(FormerCell).where(is_open(project)).order_by(FormerCell.cell_id)
    return [_review(session, folder, f) for f in session.scalars(query.offset(offset).limit(limit))]


def settle(session: Session, project: Project, user: User, cell_id: int, to: list[int]) -> None:
    """Give the label to these cells of its image, or to none. It stays in the log either way."""
    former = session.scalar(
        select(FormerCell).where(is_open(project), FormerCell.cell_id == cell_id)
    )
    if former is None:
        raise NotFoundError("This label is not waiting for review.")
    beside = select(Cell.id).where(Cell.image_id == former.image_id, Cell.position.is_not(None))
    if not set(to) <= set(session.scalars(beside)):
        raise InputError("A label can only pass to cells of its own image.")
    if to:
        answers = dict.fromkeys(to, _stage(session, cell_id))
        labels.record(session, project, user, answers, more=True, reason="review")
    former.settled = True


def _stage(session: Session, cell_id: int) -> str:
    latest = select(Stage.name).join(Vote).where(Vote.cell_id == cell_id)
    return session.scalars(latest.order_by(Vote.label_id.desc()).limit(1)).one()


def _review(session: Session, folder: DataFolder, former: FormerCell) -> Review:
    cell, image = session.get_one(Cell, former.cell_id), session.get_one(Image, former.image_id)
    positions = _under(images.patches(session, folder, image), Shape(former.box, former.bits))
    ids = select(Cell.id).where(Cell.image_id == image.id, Cell.position.in_(positions))
    stage, candidates = _stage(session, cell.id), list(session.scalars(ids.order_by(Cell.position)))
    return Review(cell.id, image.id, image.name, cell.x, cell.y, stage, former.cause, candidates)


def _under(patches: Patches, shape: Shape) -> list[int]:
    """The positions of the cells that cover most of an old outline."""
    starts = np.maximum(patches.boxes[:, :2], shape.box[:2])
    stops = np.minimum(patches.boxes[:, 2:], shape.box[2:])
    old, shared = shape.patch(), {}
    for index in np.flatnonzero((starts < stops).all(axis=1)).tolist():
        new = patches.patch(index)
        own, its = (
            tuple(map(slice, starts[index] - corner, stops[index] - corner))
            for corner in (shape.box[:2], patches.boxes[index, :2])
        )
        count = np.count_nonzero(old[own] & (new[its] > 0))
        if count >= min(CANDIDATE_SHARE * np.count_nonzero(old), np.count_nonzero(new) / 2):
            shared[index] = count
    return sorted(shared, key=shared.__getitem__, reverse=True)[:MOST_CANDIDATES]
