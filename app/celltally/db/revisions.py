"""The versions of the schema."""

from sqlalchemy import Connection, inspect, text

from celltally.errors import ConflictError
from celltally.resources import MIGRATIONS

TABLE = "alembic_version"
NEWER = "This data was written by a newer celltally. Upgrade celltally; nothing was changed."


def known() -> list[str]:
    """Revisions are named for their files, so that an ordinary start need not load Alembic."""
    return sorted(path.stem for path in (MIGRATIONS / "versions").glob("[0-9]*.py"))


def current(connection: Connection) -> str | None:
    if not inspect(connection).has_table(TABLE):
        return None
    revision: str | None = connection.scalar(text(f"SELECT version_num FROM {TABLE}"))
    return revision


def refuse_newer(revision: str | None) -> None:
    if revision is not None and revision not in known():
        raise ConflictError(NEWER)


def upgrade(connection: Connection, revision: str = "head") -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, revision)
