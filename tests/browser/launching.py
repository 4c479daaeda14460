"""A real server and a real browser, for the tests and for the screenshots in the docs."""

import os
import shutil
import subprocess
import sys
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from urllib.parse import urljoin

from playwright.sync_api import sync_playwright

from celltally.cli.server import first_link, listen, web_server
from tests.databases import environment_for
from tests.warm import with_shared_routes

LAPTOP = {"width": 1366, "height": 768}
NO_CALLING_HOME = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]


@dataclass(frozen=True)
class Server:
    link: str  # the one-time link that it printed
    address: str


@contextmanager
def celltally(data, command, **settings):
    """Runs `celltally serve` or `celltally demo` on a free port."""
    line = [sys.executable, "-m", "celltally", "--data", str(data), command]
    line += ["--port", "0", "--no-browser"]
    env = {name: value for name, value in os.environ.items() if not name.startswith("CELLTALLY_")}
    env |= {
        "CELLTALLY_WORKERS": "1",
        "CELLTALLY_PRETRAINED": "off",
        **environment_for(data),
        **settings,
    }
    with subprocess.Popen(line, stdout=subprocess.PIPE, encoding="utf-8", env=env) as process:
        try:
            link = next(said.split()[1] for said in process.stdout if said.startswith("Open "))
            yield Server(link, urljoin(link, "/"))
        finally:
            process.terminate()


@contextmanager
def in_a_thread(site):
    """The server of `celltally serve`, without the seconds that a new process needs to load."""
    server = web_server(site)
    with_shared_routes(server.config.app)
    with listen("127.0.0.1", 0) as listener:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield Server(urljoin(address, first_link(site)), address)
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        # The shell opens a page in a fraction of the time. With neither, Playwright's own is used.
        path = shutil.which("chromium-headless-shell") or shutil.which("chromium")
        with playwright.chromium.launch(executable_path=path, args=NO_CALLING_HOME) as browser:
            yield browser
