"""Deleting a project, and bringing it back. Its name is free meanwhile."""

import time
from collections.abc import Sequence
from itertools import count

from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from celltally import limits
from celltally.db.tables import Job, Membership, Project, User
from celltally.errors import NotFoundError
from celltally.services import jobs, projects


def delete(session: Session, project: Project, user: User) -> Project:
    project = session.get_one(Project, project.id)
    if project.deleted_at is None:
        project.deleted_at, project.deleted_by = time.time(), user.name
        unfinished = select(Job.id).where(Job.project_id == project.id, Job.state.in_(jobs.OPEN))
        for job_id in session.scalars(unfinished).all():
            jobs.cancel(session, project, job_id).finished_at = project.deleted_at
    return project


def list_deleted(session: Session, user: User) -> Sequence[Project]:
    """Those that this person managed, newest first."""
    return session.scalars(_restorable(user).order_by(Project.deleted_at.desc())).all()


def get_deleted(session: Session, user: User, project_id: int) -> Project:
    project = session.scalar(_restorable(user).where(Project.id == project_id))
    if project is None:
        raise NotFoundError("There is no such deleted project.")
    return project


def restore(session: Session, user: User, project_id: int) -> Project:
    """The jobs that were stopped go on. If its name has been taken, it gets a number."""
    project = get_deleted(session, user, project_id)
    stopped = select(Job.id).filter_by(
        project_id=project.id, state="cancelled", finished_at=project.deleted_at
    )
    for job_id in session.scalars(stopped).all():
        jobs.retry(session, project, job_id)
    project.name = _free_name(session, project.name)
    project.deleted_at = project.deleted_by = None
    return project


def give_up(session: Session, user: User, project_id: int) -> None:
    get_deleted(session, user, project_id).given_up_at = time.time()


def _restorable(user: User) -> Select[Project]:
    query = select(Project).filter_by(deleted_from_id=None, given_up_at=None)
    if not user.is_admin:
        query = query.join(Membership).filter_by(user_id=user.id, role="manager")
    return query.where(Project.deleted_at.is_not(None))


def _free_name(session: Session, name: str) -> str:
    endings = ("" if number == 1 else f" ({number})" for number in count(1))
    names = (name[: limits.NAME_LENGTH - len(end)].rstrip() + end for end in endings)
    return next(each for each in names if projects.find_project(session, each) is None)
