from itertools import islice
from uuid import uuid4

import httpx2
import pytest
import tifffile
from playwright.sync_api import expect

from celltally.imaging.simulation import simulated_plate
from tests.browser import launching
from tests.browser.acting import NAME, PASSWORD, PATIENCE, Project

expect.set_options(timeout=PATIENCE * 1000)


@pytest.fixture(scope="session")
def fields():
    """Three simulated fields, from low dose to high, by file name."""
    return {f"{f.well}_s{f.site}.tif": f for f in islice(simulated_plate(), 0, 13, 6)}


@pytest.fixture(scope="session")
def plate(fields, tmp_path_factory):
    folder = tmp_path_factory.mktemp("microscope") / "plate"
    folder.mkdir()
    for name, field in fields.items():
        tifffile.imwrite(folder / name, field.pixels[0])
    return folder


@pytest.fixture(scope="session")
def server(plate, tmp_path_factory):
    data = tmp_path_factory.mktemp("data")
    with launching.celltally(data, "serve", CELLTALLY_IMPORT_ROOTS=str(plate.parent)) as server:
        form = {"name": NAME, "password": PASSWORD, "again": PASSWORD}
        assert httpx2.post(server.link, data=form, trust_env=False, timeout=PATIENCE).is_redirect
        yield server


@pytest.fixture(scope="module")
def browser():
    with launching.chromium() as browser:
        yield browser


@pytest.fixture
def console():
    """Errors and warnings, those of the CSP among them. A test that expects some clears them."""
    messages = []
    yield messages
    assert messages == []


@pytest.fixture
def new_page(browser, console):
    def note(message):
        if message.type in ("error", "warning"):
            console.append(message.text)

    def new_page(server):
        page = browser.new_context(base_url=server.address, viewport=launching.LAPTOP).new_page()
        page.on("console", note)
        page.on("pageerror", lambda error: console.append(f"Uncaught {error}"))
        return page

    yield new_page
    for context in browser.contexts:
        context.close()


@pytest.fixture
def page(server, new_page):
    """Signed in."""
    page = new_page(server)
    assert page.request.post("/sign-in", form={"name": NAME, "password": PASSWORD}).ok
    return page


@pytest.fixture
def empty_project(page):
    """Its name needs quoting in a URL and escaping in a page."""
    name = f"<b>50% µ & #{uuid4().hex[:6]}?"
    assert page.request.post("/api/v1/projects", data={"name": name}).ok
    return Project(page, name)


@pytest.fixture
def project(empty_project, plate):
    """With cells and stages, and no labels."""
    empty_project.add_stages()
    empty_project.upload({file.name: file for file in sorted(plate.iterdir())})
    return empty_project
