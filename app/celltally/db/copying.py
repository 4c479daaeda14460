"""Every row of one database into another, of either kind."""

from sqlalchemy import Connection, Table, func, insert, select, text

from celltally.db.tables import Base

ROWS_AT_ONCE = 10_000


def copy_rows(source: Connection, target: Connection) -> None:
    """Both have this version's schema, and the target has no rows."""
    for table in Base.metadata.sorted_tables:
        # A row may name a later one of its own table, so that link is made afterwards.
        links = [key.parent for key in table.foreign_keys if key.references(table)]
        rows = source.execute(select(table).execution_options(yield_per=ROWS_AT_ONCE))
        for some in rows.mappings().partitions():
            target.execute(
                insert(table), [{**row, **{c.name: None for c in links}} for row in some]
            )
        for link in links:
            for id_, other in source.execute(
                select(table.c.id, link).where(link.is_not(None))
            ).all():
                target.execute(table.update().where(table.c.id == id_).values({link: other}))
        if table.autoincrement_column is not None:
            _count_on_from(target, table, _last_id(source, table))
    if target.dialect.name == "postgresql":  # or it plans as for empty tables for some minutes
        target.execute(text(f"ANALYZE {', '.join(Base.metadata.tables)}"))


def _last_id(source: Connection, table: Table) -> int:
    """The highest that was ever given out: files and scripts remember those of deleted rows."""
    if source.dialect.name == "sqlite":
        counter = text("SELECT seq FROM sqlite_sequence WHERE name = :name")
    else:
        counter = text("SELECT pg_sequence_last_value(pg_get_serial_sequence(:name, 'id'))")
    given = source.scalar(counter, {"name": table.name})
    return int(max(given or 0, source.scalar(select(func.max(table.c.id))) or 0))


def _count_on_from(target: Connection, table: Table, last: int) -> None:
    values = {"name": table.name, "last": last}
    if target.dialect.name == "sqlite":
        target.execute(text("DELETE FROM sqlite_sequence WHERE name = :name"), values)
        target.execute(text("INSERT INTO sqlite_sequence VALUES (:name, :last)"), values)
    elif last:
        target.execute(text("SELECT setval(pg_get_serial_sequence(:name, 'id'), :last)"), values)
