"""A real server and a real browser, for the tests and for the screenshots in the docs."""

import os
import shutil
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from urllib.parse import urljoin

from playwright.sync_api import sync_playwright

from tests.databases import environment_for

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
def chromium():
    with sync_playwright() as playwright:
        path = shutil.which("chromium")  # or else Playwright's own
        with playwright.chromium.launch(executable_path=path, args=NO_CALLING_HOME) as browser:
            yield browser
