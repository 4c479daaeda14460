"""The suite's databases: SQLite, or with CELLTALLY_TEST_DATABASE=postgres a server of its own."""

import atexit
import os
import shutil
import subprocess
from contextlib import closing, contextmanager
from functools import cache
from itertools import count
from pathlib import Path
from tempfile import mkdtemp

import psycopg
import pytest

from celltally.db.database import Database
from celltally.db.migrate import migrate
from celltally.settings import Settings
from celltally.storage.folder import DataFolder
from tests.deployment.programs import free_port

ON_POSTGRES = os.environ.get("CELLTALLY_TEST_DATABASE") == "postgres"
HASTY = "-c fsync=off -c full_page_writes=off -c unix_socket_directories= -c autovacuum=off"

_numbers, _made, _by_folder = count(), [], {}


class Postgres:
    """On a free port of loopback. It refuses to run as root, so root's runs as `postgres`."""

    def __init__(self):
        found = shutil.which("pg_ctl") or max(
            Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"), default=None
        )
        if found is None:
            (pytest.fail if os.environ.get("CI") else pytest.skip)("PostgreSQL is not installed")
        self._program, self._folder = found, mkdtemp(prefix="celltally-postgres-")
        self._user = "postgres" if hasattr(os, "geteuid") and os.geteuid() == 0 else None
        if self._user:
            shutil.chown(self._folder, self._user)
        self.port = free_port()
        self._control("init", "-o", "--auth=trust --username=postgres --encoding=UTF8 --no-sync")
        self.start()
        atexit.register(self._end)

    def start(self):
        options = f"-h 127.0.0.1 -p {self.port} {HASTY}"
        self._control("start", "-l", f"{self._folder}/log", "-o", options)
        self._connection = psycopg.connect(self.url("postgres"), autocommit=True)

    def stop(self, mode="fast"):
        self._connection.close()
        self._control("stop", "-m", mode)

    def url(self, name):
        return f"postgresql://postgres@127.0.0.1:{self.port}/{name}"

    def execute(self, statement):
        self._connection.execute(statement)

    def _control(self, *words):
        line = [self._program, "-D", self._folder, "-s", *words]
        subprocess.run(
            line, check=True, user=self._user, cwd=self._folder, stdout=subprocess.DEVNULL
        )

    def _end(self):
        self.stop("immediate")
        shutil.rmtree(self._folder)


server = cache(Postgres)


def new_database(like="template0"):
    _made.append(name := f"test{next(_numbers)}")
    server().execute(f"CREATE DATABASE {name} TEMPLATE {like}")
    return name


@contextmanager
def dropping_new_databases():
    before = len(_made)
    yield
    while len(_made) > before:
        server().execute(f"DROP DATABASE {(name := _made.pop())} WITH (FORCE)")
        for folder in [folder for folder, its in _by_folder.items() if its == name]:
            del _by_folder[folder]


@cache
def _migrated():
    server().execute("CREATE DATABASE migrated")
    with closing(Database(server().url("migrated"))) as database:
        migrate(database)
    return "migrated"


def url_for(data):
    """Each data folder has a database, which follows it when it is moved."""
    if not ON_POSTGRES:
        return None
    data = Path(data)
    if data not in _by_folder:
        moved = [name for old, name in _by_folder.items() if not old.exists()]
        _by_folder[data] = moved[-1] if DataFolder(data).identity() else new_database(_migrated())
    return server().url(_by_folder[data])


def give_empty_database(data):
    _by_folder[data] = new_database()


def settings_for(data):
    return Settings(data=data, database_url=url_for(data))


def environment_for(data):
    return {"CELLTALLY_DATA": str(data), "CELLTALLY_DATABASE_URL": url_for(data) or ""}


def copy_installation(data, to):
    if ON_POSTGRES:
        _by_folder[to] = new_database(_by_folder[data])
    return shutil.copytree(data, to)
