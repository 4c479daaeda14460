"""Real programs on loopback, with their output in a file."""

import atexit
import os
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PATH = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"], "/usr/sbin"])


def installed(name):
    if found := shutil.which(name, path=PATH):
        return found
    return (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")


def free_port():
    """It stays bound, so the system gives it to nobody else. Linux lets a server listen on it."""
    held = socket.socket()
    held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    held.bind(("127.0.0.1", 0))
    port = held.getsockname()[1]
    if sys.platform != "linux":
        held.close()
    atexit.register(held.close)
    return port


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def eventually(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return found


def environment(**variables):
    ours = ("CELLTALLY_", "POSTGRES_", "COMPOSE_")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    return kept | {"PATH": PATH} | variables


class Program:
    def __init__(self, log, words, **variables):
        self._log, line = log, [installed(words[0]), *map(str, words[1:])]
        with log.open("wb") as file:
            self.process = subprocess.Popen(
                line, stdout=file, stderr=file, cwd=log.parent, env=environment(**variables)
            )

    @property
    def output(self):
        return self._log.read_text(encoding="utf-8", errors="replace")

    def says(self, text):
        eventually(lambda: text in self.output or self.process.poll() is not None)
        assert text in self.output
        return self

    def stop(self):
        self.process.terminate()
        try:
            return self.process.wait(60)
        finally:
            self.process.kill()
