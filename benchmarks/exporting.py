"""The speed and memory of the cell export: `python -m benchmarks.exporting [CELLS]`.

Both ways run in a process of their own. A tenth of the cells shows whether memory grows.
"""

import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import httpx2
import psutil
from sqlalchemy import update

from benchmarks.waiting import label_at_random, project
from celltally.db.tables import Sample
from tests.browser import launching
from tests.lab import API, Lab

LAYOUT = {"treatment": "Compound A", "dose": 0.3, "unit": "µM", "role": "dose", "replicate": "1"}


def measure(way: str, process: psutil.Process, pieces: Callable[[], Iterable[bytes]]) -> None:
    start, memory = time.perf_counter(), 0
    before = cpu = sum(process.cpu_times()[:2])
    with ThreadPoolExecutor(1) as reader:
        lines = reader.submit(lambda: sum(piece.count(b"\n") for piece in pieces()))
        while not lines.done():
            memory = max(memory, process.memory_info().rss)
            cpu = sum(process.cpu_times()[:2])
            time.sleep(0.01)
    rows, seconds = lines.result() - 1, time.perf_counter() - start
    cost = f"{cpu - before:.1f} CPU s, {memory / 2**20:.0f} MB"
    print(f"{way}: {rows:,} rows, {rows / seconds:,.0f} a second, {cost}", flush=True)


def by_command(lab: Lab) -> None:
    """Python's start is part of the time."""
    line = [sys.executable, "-m", "celltally", "--data", str(lab.site.folder.root)]
    with psutil.Popen([*line, "export", "p", "cells", "--out", "-"], stdout=subprocess.PIPE) as run:
        measure("Command line", run, lambda: iter(partial(run.stdout.read1, 2**20), b""))


def by_rest(lab: Lab) -> None:
    with launching.celltally(lab.site.folder.root, "serve") as server:
        (process,) = (child for child in psutil.Process().children() if "serve" in child.cmdline())
        client = httpx2.Client(base_url=server.address, headers=lab.client.headers, trust_env=False)
        with client, client.stream("GET", f"{API}/cells.csv", timeout=60) as response:
            measure("REST", process, response.raise_for_status().iter_raw)


def main(cells: int = 1_000_000) -> None:
    for size in (cells // 10, cells):
        with project(size) as (lab, truth):
            with lab.site.database.write() as session:
                session.execute(update(Sample).values(**LAYOUT, extra={"cell line": "U2OS"}))
            label_at_random(lab, truth, 400)
            lab.work("train", "score")
            by_command(lab)
            by_rest(lab)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
