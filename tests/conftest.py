import gc
import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from unittest.mock import patch

import pytest
from argon2 import PasswordHasher
from hypothesis import settings
from hypothesis.internal.conjecture import providers

from celltally.db.database import Database
from celltally.imaging.simulation import STAGES
from celltally.services import accounts
from celltally.worker import loop
from tests import databases
from tests.frozen.make import without_figures
from tests.lab import open_lab, write_fields
from tests.warm import share_queries

os.environ["CELLTALLY_PRETRAINED"] = "off"  # its own tests turn it on
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")
# It would also draw constants from the modules loaded so far, which differ from run to run. No
# setting turns that off. `patch` fails if the name goes.
patch.object(providers, "_get_local_constants", providers.Constants).start()
share_queries()
gc.set_threshold(10_000)  # as in a server

# These folders mirror the layers that may not import `db`, so one run is enough for them.
WITHOUT_DATABASE = ["formats", "imaging", "learning", "statistics", "storage"]
collect_ignore = WITHOUT_DATABASE if databases.ON_POSTGRES else []


def pytest_collection_finish():
    gc.freeze()  # or each full collection searches every module and test


def pytest_collection_modifyitems(items):
    """The quick tests go last, so that no core waits for another's long one."""
    items.sort(key=is_without_database)


def is_without_database(test):
    return test.path.relative_to(Path(__file__).parent).parts[0] in WITHOUT_DATABASE


@pytest.fixture(autouse=True)
def keep_to_the_layer(request, monkeypatch):
    """So that no test misses its run on Postgres by lying in the wrong folder."""
    if is_without_database(request.node):
        monkeypatch.setattr(Database, "__init__", lambda *_: pytest.fail("It opens a database."))


@pytest.fixture(scope="session", autouse=True)
def quick_passwords():
    """Argon2 with little work. A server in a process of its own does all of it."""
    with patch.object(accounts, "PasswordHasher", partial(PasswordHasher, 1, 64, 1)):
        yield


@pytest.fixture(scope="session")
def real_data():
    """The folder of real images and files, with `data/` and `formats/` in it."""
    default = Path(__file__).parents[2] / "shared"
    folder = Path(os.environ.get("CELLTALLY_TEST_DATA", default))
    if not (folder / "data").is_dir():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("no real data: set CELLTALLY_TEST_DATA")
    return folder.resolve()


@pytest.fixture(autouse=True)
def tidy_databases():
    with databases.dropping_new_databases():
        yield


@pytest.fixture
def postgres_url():
    """Of an empty database, whichever kind the run is for."""
    return databases.server().url(databases.new_database())


@pytest.fixture
def tasks_in_threads(monkeypatch):
    """For a test with a real worker that is not about its processes, which take seconds to load."""
    monkeypatch.setattr(loop, "Processes", lambda *_: ThreadPoolExecutor(1))


@pytest.fixture
def no_figures():
    with without_figures():
        yield


@pytest.fixture
def empty_lab(tmp_path):
    with open_lab(tmp_path / "data") as lab:
        yield lab


@pytest.fixture(scope="session")
def imported_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("imported")
    with open_lab(folder / "data") as lab:
        lab.import_(write_fields(folder / "images"))
        lab.set_stages(*STAGES)
    return folder / "data"


@pytest.fixture(scope="session")
def trained_folder(imported_folder, tmp_path_factory):
    with open_lab(data := tmp_path_factory.mktemp("trained") / "data", imported_folder) as lab:
        lab.label(lab.take(30))
        lab.work()
    return data


@pytest.fixture
def lab(imported_folder, tmp_path):
    """Four simulated fields in two wells, three stages and no labels."""
    with open_lab(tmp_path / "data", imported_folder) as lab:
        yield lab


@pytest.fixture
def trained_lab(trained_folder, tmp_path):
    """The same, with 30 labels and their model."""
    with open_lab(tmp_path / "data", trained_folder) as lab:
        yield lab
