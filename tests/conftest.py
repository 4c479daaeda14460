import os
from pathlib import Path

import pytest
from hypothesis import settings

from celltally.imaging.simulation import STAGES
from celltally.services.installation import open_installation
from tests import databases
from tests.databases import settings_for
from tests.lab import Lab, write_fields

os.environ["CELLTALLY_PRETRAINED"] = "off"  # its own tests turn it on
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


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
def empty_lab(tmp_path):
    with open_installation(settings_for(tmp_path / "data")) as site:
        yield Lab(site)


@pytest.fixture(scope="session")
def imported_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("imported")
    with open_installation(settings_for(folder / "data")) as site:
        lab = Lab(site)
        lab.import_(write_fields(folder / "images"))
        lab.set_stages(*STAGES)
    return folder / "data"


@pytest.fixture
def lab(imported_folder, tmp_path):
    """Four simulated fields in two wells, three stages and no labels."""
    with open_installation(
        settings_for(databases.copy_installation(imported_folder, tmp_path / "data"))
    ) as site:
        yield Lab(site)


@pytest.fixture
def trained_lab(lab):
    lab.label(lab.take(30))
    lab.work()
    return lab
