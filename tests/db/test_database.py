from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import BigInteger, Boolean, Double, String, select, text
from sqlalchemy.exc import DBAPIError, OperationalError

from celltally.db import sqlite
from celltally.db.bulk import sent_rows
from celltally.db.database import Database
from celltally.db.migrate import migrate
from celltally.db.tables import Base, Project
from celltally.db.trouble import trouble
from celltally.errors import ConflictError, InputError


def test_an_old_sqlite_is_named_before_any_file_is_made(tmp_path, monkeypatch):
    monkeypatch.setattr("sqlite3.sqlite_version_info", (3, 34, 1))
    with pytest.raises(InputError, match=r"needs SQLite 3\.35"):
        sqlite.engines(tmp_path / "celltally.sqlite")


def test_the_migrations_make_the_tables(empty_lab):
    with empty_lab.site.database.read() as session:
        context = MigrationContext.configure(session.connection())
        assert compare_metadata(context, Base.metadata) == []


def test_a_folder_from_a_newer_version_is_refused(empty_lab):
    with empty_lab.site.database.write() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999_future'"))
    with pytest.raises(ConflictError, match="newer"):
        migrate(empty_lab.site.database)


def test_a_reader_sees_one_state_and_cannot_write(empty_lab):
    database = empty_lab.site.database
    with database.read() as reader:
        assert reader.scalars(select(Project.name)).all() == ["p"]
        with database.write() as writer:
            writer.add(Project(name="q"))
        assert reader.scalars(select(Project.name)).all() == ["p"]
        with pytest.raises(DBAPIError, match=r"read-?only"):
            reader.execute(text("DELETE FROM projects"))


def test_a_write_waits_for_the_disk_also_after_one_that_did_not(empty_lab):
    database, settings = empty_lab.site.database, []
    ask = text("PRAGMA synchronous" if database.file else "SHOW synchronous_commit")
    for options in ({}, {"durable": False}, {}):
        with database.write(**options) as session:
            settings.append(session.scalar(ask))
    assert settings == ([2, 1, 2] if database.file else ["on", "off", "on"])


def test_rows_sent_as_one_value_arrive_as_they_were(empty_lab):
    rows = [(2**40, 2047.0625, 'a "µ" \\ \' %s', True), (-1, 1e-7, "null", False), (None,) * 4]
    sent = sent_rows(whole=BigInteger, real=Double, words=String, flag=Boolean)
    with empty_lab.site.database.read() as session:
        assert session.execute(select(sent), {"rows": rows}).all() == rows


def test_a_log_that_has_grown_shrinks_again(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite, "LOG_BYTES", 2**20)
    with closing(Database(tmp_path / "a.sqlite")) as database:
        for statement in ("CREATE TABLE t AS SELECT zeroblob(6000000)", "CREATE TABLE u (a)"):
            with database.write() as session:
                session.execute(text(statement))
        assert (tmp_path / "a.sqlite-wal").stat().st_size <= sqlite.LOG_BYTES


def test_a_value_too_large_for_postgres_is_not_waited_out():
    errors = pytest.importorskip("psycopg.errors")
    lost, large = (
        OperationalError("", (), cause())
        for cause in (errors.AdminShutdown, errors.ProgramLimitExceeded)
    )
    assert (trouble(lost) is None, trouble(large) is None) == (False, True)
