"""Alembic runs on the connection that `celltally.db.migrate` hands it."""

from alembic import context

from celltally.db.tables import Base

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=Base.metadata,
    render_as_batch=True,
)
context.run_migrations()
