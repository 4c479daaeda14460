import os
from pathlib import Path

import pytest
from hypothesis import settings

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
