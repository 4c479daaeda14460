"""Statements that follow the foreign keys, so that they also reach tables that are added later."""

from typing import Any

from sqlalchemy import Column, ColumnElement, Table, delete, select
from sqlalchemy.orm import Session

from celltally.db.tables import Base


def table_of(row_type: type[Base]) -> Table:
    return Base.metadata.tables[row_type.__tablename__]


def references(table: Table) -> list[Column[Any]]:
    """The columns of other tables that hold this one's ids."""
    others = (other for other in Base.metadata.sorted_tables if other is not table)
    return [key.parent for other in others for key in other.foreign_keys if key.references(table)]


def delete_with_dependents(session: Session, table: Table, which: ColumnElement[bool]) -> None:
    for column in references(table):
        ids = select(table.c.id).where(which).correlate(None)
        delete_with_dependents(session, column.table, column.in_(ids))
    session.execute(delete(table).where(which))
