"""Each test has an installation and a server of its own, so none waits for another's jobs."""

from itertools import islice

import pytest
import tifffile
from playwright.sync_api import expect

from celltally.imaging.simulation import STAGES, simulated_plate
from celltally.services import accounts, credentials, projects
from celltally.services.installation import open_installation
from celltally.web.access import SESSION_COOKIE
from celltally.worker.loop import Worker
from tests.browser import launching
from tests.browser.acting import NAME, PASSWORD, PATIENCE, Project
from tests.databases import copy_installation, settings_for
from tests.lab import open_lab

# They need quoting in a URL and escaping in a page.
EMPTY, IMPORTED = "<b>50% µ & #1?", "<b>50% µ & #2?"
# A page shows before its scripts listen. Playwright waits while a control counts as disabled.
DISABLED_UNTIL_LOADED = """
  const watcher = new MutationObserver(() => (document.documentElement.ariaDisabled = true));
  watcher.observe(document, { childList: true });
  addEventListener("DOMContentLoaded", () => {
    watcher.disconnect();
    document.documentElement.ariaDisabled = null;
  });
"""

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
def prepared(plate, tmp_path_factory):
    """A data folder with the two projects and their administrator."""
    data = tmp_path_factory.mktemp("prepared") / "data"
    with open_lab(data) as lab:
        lab.import_(plate)
        lab.set_stages(*STAGES)
        with lab.site.database.write() as session:
            projects.get_project(session, "p").name = IMPORTED
            projects.create_project(session, EMPTY)
            accounts.administrator(session, NAME).password_hash = accounts.hash_password(PASSWORD)
    return data


@pytest.fixture
def site(prepared, plate, tmp_path_factory):
    data = copy_installation(prepared, tmp_path_factory.mktemp("site") / "data")
    with open_installation(settings_for(data)) as site:
        site.settings.workers, site.settings.import_roots = 1, [plate.parent]
        yield site


@pytest.fixture
def server(site, tasks_in_threads):
    """Within this process. test_whole_loop.py has the real command."""
    with Worker(site), launching.in_a_thread(site) as server:
        yield server


@pytest.fixture(scope="package")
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
        context = browser.new_context(base_url=server.address, viewport=launching.LAPTOP)
        context.set_default_timeout(PATIENCE * 1000)
        context.add_init_script(DISABLED_UNTIL_LOADED)
        page = context.new_page()
        page.on("console", note)
        page.on("pageerror", lambda error: console.append(f"Uncaught {error}"))
        return page

    yield new_page
    for context in browser.contexts:
        for page in context.pages:
            page.unroute_all(behavior="ignoreErrors")  # it may be fetching its next batch
        context.close()


@pytest.fixture
def page(site, server, new_page):
    """Signed in."""
    with site.database.write() as session:
        secret = credentials.issue(session, "session", accounts.find_user(session, NAME))
    page = new_page(server)
    page.context.add_cookies([{"name": SESSION_COOKIE, "value": secret, "url": server.address}])
    return page


@pytest.fixture
def empty_project(page):
    return Project(page, EMPTY)


@pytest.fixture
def project(page):
    """With cells and stages, and no labels."""
    return Project(page, IMPORTED)
