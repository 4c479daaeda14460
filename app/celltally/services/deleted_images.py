"""Deleting images, and bringing them back.

They move, with every row that names both their project and one of their cells, into a *bin*: a
deleted project of their own. So no query about a project has to remember to leave them out. Their
wells, sets, blocks and stages stay with the project.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement, delete, exists, func, select, update
from sqlalchemy.orm import Session

from celltally.db import cascade
from celltally.db.tables import Cell, Image, Import, Job, Lease, Project, QueueEntry, User, Vote
from celltally.errors import ConflictError, InputError, NotFoundError
from celltally.services import imports, jobs, layout, leases, reimports, segmentation
from celltally.services.images import channels_fit, in_project
from celltally.services.names import numbered


@dataclass(frozen=True)
class Choice:
    """Some images, or all of an import's."""

    images: Sequence[int] = ()
    import_id: int | None = None


@dataclass(frozen=True)
class Holding:
    name: str
    images: int
    cells: int
    labels: int  # labelled cells, with those that wait for review


def holding(session: Session, project: Project, choice: Choice | None = None) -> Holding:
    """What the chosen images hold; with no choice, a whole project or bin."""
    which = _chosen(session, project, choice) if choice else in_project(project)
    sizes = select(func.min(Image.name), func.count(), func.sum(Image.cell_count))
    first, images, cells = session.execute(sizes.where(which)).one()
    labelled = select(func.count(Vote.cell_id.distinct())).where(
        Vote.project_id == project.id, Vote.stage_id.is_not(None)
    )
    if choice is None:
        return Holding(project.name, images, cells or 0, session.scalar(labelled) or 0)
    if not images or images < len(set(choice.images)):
        raise NotFoundError("There is no such image. It may have been deleted already.")
    name = first if images == 1 else f"{first} and {images - 1:,} more"
    return Holding(
        name, images, cells, session.scalar(labelled.where(_on(Vote.cell_id, which))) or 0
    )


def delete_images(session: Session, project: Project, user: User, choice: Choice) -> Project:
    """Returns their bin."""
    project = session.get_one(Project, project.id)
    held, which = holding(session, project, choice), _chosen(session, project, choice)
    bin_ = Project(name=held.name, channels=project.channels, from_tables=project.from_tables)
    bin_.deleted_from_id, bin_.deleted_at, bin_.deleted_by = project.id, time.time(), user.name
    session.add(bin_)
    session.flush()
    _take_off_the_queue(session, project, which)
    _move(session, project, bin_, which)
    if choice.import_id is not None:
        _stop_import(session, project, choice.import_id)
    project.from_tables &= _has_images(session, project)
    jobs.enqueue(session, project, "train")
    return bin_


def list_bins(session: Session, project: Project) -> Sequence[Project]:
    """Newest first."""
    query = select(Project).filter_by(deleted_from_id=project.id, given_up_at=None)
    return session.scalars(query.order_by(Project.id.desc())).all()


def get_bin(session: Session, project: Project, bin_id: int) -> Project:
    bin_ = session.get(Project, bin_id)
    if bin_ is None or bin_.deleted_from_id != project.id or bin_.given_up_at:
        raise NotFoundError("There are no such deleted images.")
    return bin_


def restore(session: Session, project: Project, bin_id: int, plan: reimports.Plan) -> None:
    """`plan` is made beforehand, as it reads files."""
    project = session.get_one(Project, project.id)
    bin_ = get_bin(session, project, bin_id)
    _check_room(session, project, bin_)
    reimports.carry_out(session, project, bin_, plan)
    _free_names(session, project, bin_, plan)
    returning = (Image.project_id == bin_.id) & Image.id.not_in(plan.twins)
    theirs = Import.id.in_(select(Image.import_id).where(returning))
    session.execute(update(Import).where(theirs).values(deleted=False))
    _move(session, bin_, project, returning)
    bin_.given_up_at = time.time()
    _catch_up(session, project)


def give_up(session: Session, project: Project, bin_id: int) -> None:
    get_bin(session, project, bin_id).given_up_at = time.time()


def _chosen(session: Session, project: Project, choice: Choice) -> ColumnElement[bool]:
    if bool(choice.images) == (choice.import_id is not None):
        raise InputError("Choose the images to delete, or else an import.")
    if choice.import_id is None:
        return in_project(project) & Image.id.in_(choice.images)
    request = imports.get_import(session, project, choice.import_id)
    return in_project(project) & (Image.import_id == request.id)


def _on(cell_id: reimports.IdColumn, which: ColumnElement[bool]) -> ColumnElement[bool]:
    """Goes from the row to its image, as there are far fewer labels than cells."""
    image_id = select(Cell.image_id).where(Cell.id == cell_id).correlate_except(Cell)
    return image_id.scalar_subquery().in_(select(Image.id).where(which))


def _move(session: Session, old: Project, new: Project, which: ColumnElement[bool]) -> None:
    for column in cascade.references(cascade.table_of(Cell)):
        if "project_id" in column.table.c:
            rows = update(column.table).filter_by(project_id=old.id).where(_on(column, which))
            session.execute(rows.values(project_id=new.id))
    session.execute(update(Image).where(which).values(project_id=new.id))


def _take_off_the_queue(session: Session, project: Project, which: ColumnElement[bool]) -> None:
    queued = delete(QueueEntry).filter_by(project_id=project.id)
    session.execute(queued.where(_on(QueueEntry.cell_id, which)))
    leases.end(session, project, _on(Lease.cell_id, which))


def _stop_import(session: Session, project: Project, import_id: int) -> None:
    session.get_one(Import, import_id).deleted = True
    running = select(Job.id).where(Job.import_id == import_id, Job.state.in_(jobs.OPEN))
    for job_id in session.scalars(running).all():
        jobs.cancel(session, project, job_id)


def _has_images(session: Session, project: Project) -> bool:
    return bool(session.scalar(select(exists().where(in_project(project)))))


def _check_room(session: Session, project: Project, bin_: Project) -> None:
    importing = (Job.project_id == project.id, Job.kind == "import", Job.state == "running")
    if session.scalar(select(exists().where(*importing))):  # it may be reading the same files
        raise ConflictError("An import is running. Restore these images when it has ended.")
    if not _has_images(session, project):
        project.channels, project.from_tables = bin_.channels, bin_.from_tables
        if (project.nucleus_channel or 0) >= len(project.channels):
            project.segmentation = {}
    if project.from_tables != bin_.from_tables or not (
        project.from_tables or channels_fit(bin_.channels, project.channels)
    ):
        raise ConflictError(reimports.OTHER_KIND)


def _free_names(session: Session, project: Project, bin_: Project, plan: reimports.Plan) -> None:
    taken = set(session.scalars(select(Image.name).filter_by(project_id=project.id)))
    own = dict(session.execute(select(Image.name, Image.id).filter_by(project_id=bin_.id)).all())
    clashing = [name for name in own if name in taken and own[name] not in plan.twins]
    for name, free in zip(clashing, numbered(clashing, taken | own.keys()), strict=True):
        session.execute(update(Image).filter_by(id=own[name]).values(name=free))


def _catch_up(session: Session, project: Project) -> None:
    """With the plate map, the outlines' settings and the labels as they are now."""
    layout.apply(session, project, layout.entries(session, project))
    if session.scalar(select(exists().where(segmentation.outdated(project)))):
        jobs.enqueue(session, project, "segment")
    jobs.enqueue(session, project, "train")
