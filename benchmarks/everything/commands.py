"""Each command as a process of its own, from its start to its end or until it is ready."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

from benchmarks.everything.stopwatch import Cost

ON_ALL = ("export p counts --by well --out {out}/counts.csv", "health", "token")
ON_SMALL = (
    *("--help", "--version", "import --help", "reset-link first", "inspect {sources}/A01_s1.tif"),
    *(
        "import q {sources} --preview",
        "import q {sources} --in-place",
        "relink q {sources}",
        "train p",
    ),
    *("export p cells --out {out}/cells.csv", "export p report --out {out}/report.html"),
    *("snapshot q one", "check", "backup {out}/backup", "--data {out}/new restore {out}/backup"),
    *("serve --port 0 --no-browser", "worker", "--data {out}/demo demo --port 0 --no-browser"),
)
READY = ("Open ", "Waiting for jobs")


def timed(data: Path, sources: Path, small: bool) -> Iterator[tuple[str, Cost]]:
    for line in (*ON_ALL, *ON_SMALL * small):
        words = [word.format(out=data.parent, sources=sources) for word in line.split()]
        yield f"celltally {line}", _run(data, words)


def _run(data: Path, words: list[str]) -> Cost:
    settings = os.environ | {"CELLTALLY_DATA": str(data), "CELLTALLY_PRETRAINED": "off"}
    line, start, cpu = [sys.executable, "-m", "celltally", *words], time.perf_counter(), _cpu()
    piped = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    with subprocess.Popen(line, env=settings, **piped) as process:
        if is_ready := any(said.startswith(READY) for said in process.stdout):
            process.terminate()
        else:
            process.wait()
        wall = time.perf_counter() - start
    assert is_ready or process.returncode == 0, words
    return Cost(1000 * wall, 1000 * (_cpu() - cpu))


def _cpu() -> float:
    """Of the processes that have ended. Only Linux tells."""
    times = psutil.Process().cpu_times()
    return float(times.children_user + times.children_system)
