"""Remove the rows of what a person has deleted for good, in transactions that hold nobody up."""

from sqlalchemy import select

from celltally.db.cascade import delete_with_dependents, table_of
from celltally.db.database import Database
from celltally.db.tables import Cell, Image, Project

ROWS_AT_ONCE = 5_000


def given_up(database: Database, before: float) -> list[int]:
    with database.read() as session:
        return list(session.scalars(select(Project.id).where(Project.given_up_at <= before)))


def purge(database: Database, project_id: int) -> None:
    """With the images that were deleted from it earlier. If it is cut short, a rerun goes on."""
    whole = (Project.id == project_id) | (Project.deleted_from_id == project_id)
    images = select(Image.id).where(Image.project_id.in_(select(Project.id).where(whole)))
    cells = select(Cell.id).where(Cell.image_id.in_(images))
    for table, ids in ((table_of(Cell), cells), (table_of(Image), images)):
        while True:
            with database.write() as session:
                if not (some := session.scalars(ids.limit(ROWS_AT_ONCE)).all()):
                    break
                delete_with_dependents(session, table, table.c.id.in_(some))
    with database.write() as session:
        delete_with_dependents(session, table_of(Project), whole)
