"""Bring a database up to this version's schema."""

from sqlalchemy import Connection, inspect, text

from celltally.db.database import Database
from celltally.errors import ConflictError
from celltally.resources import MIGRATIONS


def migrate(database: Database) -> None:
    # Revisions are named for their files, so that an ordinary start need not load Alembic.
    revisions = sorted(path.stem for path in (MIGRATIONS / "versions").glob("[0-9]*.py"))
    with database.write() as session:
        connection = session.connection()
        current = _current_revision(connection)
        if current is not None and current not in revisions:
            raise ConflictError("This data folder was written by a newer celltally. Upgrade.")
        if current != revisions[-1]:
            _upgrade(connection)


def _current_revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    revision: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
    return revision


def _upgrade(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, "head")
