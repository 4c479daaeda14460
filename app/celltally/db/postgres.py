"""Connections to Postgres."""

from typing import Any

from sqlalchemy import Connection, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError

from celltally.errors import InputError

READERS = 30  # of one process; Postgres allows 100 connections by default
WRITE_LOCK = 0x63656C6C  # "cell"
# A writer whose machine has vanished must not hold the lock for ever.
LOST_WRITER = (
    "SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 4"
)
NOT_A_URL = "CELLTALLY_DATABASE_URL must look like postgresql://user:password@host/database."


def engines(address: str) -> tuple[Engine, Engine]:
    """For reading, and for writing."""
    reader = _engine(address, READERS, isolation_level="REPEATABLE READ", postgresql_readonly=True)
    writer = _engine(address, 1, isolation_level="READ COMMITTED")

    @event.listens_for(writer, "begin")
    def wait_for_turn(connection: Connection) -> None:
        hasty = connection.get_execution_options().get("hasty")
        haste = ", set_config('synchronous_commit', 'off', true)" if hasty else ""
        connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({WRITE_LOCK}){haste}")

    return reader, writer


def revision(connection: Connection) -> str:
    """The transactions that have ended, in the whole cluster."""
    return str(connection.exec_driver_sql("SELECT md5(pg_current_snapshot()::text)").scalar())


def _engine(address: str, kept: int, **options: Any) -> Engine:
    try:
        from psycopg.types.numeric import IntLoader

        url = make_url(address)
    except ImportError as error:
        raise InputError("Postgres needs celltally's extra `postgres`.") from error
    except (ArgumentError, ValueError) as error:
        raise InputError(NOT_A_URL) from error
    if url.get_backend_name() not in ("postgres", "postgresql"):
        raise InputError(NOT_A_URL)
    engine = create_engine(
        url.set(drivername="postgresql+psycopg", query={"connect_timeout": "10", **url.query}),
        pool_size=kept,
        max_overflow=-1,
        pool_pre_ping=True,  # so that a restart of Postgres costs only the calls made during it
        execution_options=options,
    )

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        connection.adapters.register_loader("numeric", IntLoader)  # only sums of integers are
        connection.execute(f"{LOST_WRITER}; SET jit = off")
        connection.commit()

    return engine
