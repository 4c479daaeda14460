"""celltally's commands as processes of our own, which are killed and started again at little cost.

Loading the libraries is most of a start. So the commands, and a worker's task processes, are
forked from one process that has loaded them and has opened nothing.
"""

import multiprocessing
import os
import re
import sys
import threading
import time
from contextlib import suppress
from multiprocessing import forkserver
from pathlib import Path

import psutil

from celltally import cli
from celltally.cli import server
from celltally.worker import ledger, processes
from tests.databases import environment_for
from tests.frozen.make import without_figures

LOADED = [
    *(__name__, "celltally.cli.server", "celltally.imaging.features", "celltally.learning.default"),
    *("celltally.formats.images.tiff", "openpyxl"),
]
CLAIM_SECONDS = 2  # for which a killed worker's job waits


class Child:
    def __init__(self, data: Path, logs: Path, *words: str) -> None:
        self._words, self.log = words, logs / f"{words[0]}.log"
        self._settings = environment_for(data)
        self._settings |= {"CELLTALLY_WORKERS": "1", "CELLTALLY_PRETRAINED": "off"}
        self.up = threading.Event()
        self._start()

    def kill_and_start(self) -> None:
        self.up.clear()
        self.close()
        self._start()

    def close(self) -> None:
        self.process.kill()
        self.process.join()

    def _start(self) -> None:
        (said := self.log.with_suffix(".out")).write_text("")
        (context := multiprocessing.get_context("forkserver")).set_forkserver_preload(LOADED)
        forkserver.ensure_running()
        key = getattr(forkserver._forkserver, "_forkserver_authkey", None)  # from Python 3.14
        given = self._words, self._settings, self.log, key
        self.process = context.Process(target=_run, args=given)
        self.process.start()
        while not (ready := re.search(r"^(?:Open|Waiting) (\S+)\s", said.read_text(), re.M)):
            assert self.process.is_alive(), self.log.read_text()
            time.sleep(0.02)
        self.link = ready[1]
        self.up.set()


class Tasks:
    """The processes in which the commands run their tasks. They are started again when needed."""

    def __init__(self, *commands: Child) -> None:
        self._commands = commands

    def kill_and_start(self) -> None:
        commands = [command.process.pid for command in self._commands]
        for process in psutil.Process(commands[0]).parent().children():
            if process.pid not in commands:
                with suppress(psutil.NoSuchProcess):
                    process.kill()


def _run(words: tuple[str, ...], settings: dict[str, str], log: Path, key: bytes | None) -> None:
    for name in [name for name in os.environ if name.startswith("CELLTALLY_")]:
        del os.environ[name]
    os.environ.update(settings)
    sys.stdout, sys.stderr = log.with_suffix(".out").open("a", 1), log.open("a", 1)
    forkserver._forkserver.ensure_running = lambda: None  # the one that we come from will do
    forkserver._forkserver._forkserver_authkey = key
    processes.CONTEXT = multiprocessing.get_context("forkserver")
    ledger.CLAIM_SECONDS = CLAIM_SECONDS
    server.QUIET_SECONDS = 3_600  # it would be warmed again after every kill
    with without_figures():
        cli.main(words)
