"""Rows by id, only ever within one project."""

from typing import TypeVar

from sqlalchemy.orm import Session

from celltally.db.tables import Import, Job, Project, Snapshot, Stage, StageChange
from celltally.errors import NotFoundError

Row = TypeVar("Row", Import, Job, Snapshot, Stage, StageChange)


def owned(session: Session, project: Project, table: type[Row], row_id: int) -> Row:
    row = session.get(table, row_id)
    if row is None or row.project_id != project.id:
        raise NotFoundError(f"There is no such {table.__tablename__[:-1].replace('_', ' ')}.")
    return row
