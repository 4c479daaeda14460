"""The wait for a new model's queue, and the cost of scoring: `python -m benchmarks.waiting`."""

import resource
import time
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.generated import STAGES, generate
from celltally.services.installation import open_installation
from celltally.settings import Settings
from celltally.worker.loop import Worker, attempt
from celltally.worker.processes import Processes
from celltally.worker.run import Run
from tests.lab import Lab

CELLS_PER_FIELD = 2_500


@contextmanager
def project(cells: int) -> Iterator[tuple[Lab, np.ndarray]]:
    with TemporaryDirectory() as folder, open_installation(Settings(data=Path(folder))) as site:
        lab = Lab(site)
        yield lab, generate(lab, cells // CELLS_PER_FIELD, CELLS_PER_FIELD)


def label(lab: Lab, truth: np.ndarray, ids: list[int]) -> None:
    lab.label([{"id": id_} for id_ in ids], lambda cell: STAGES[truth[cell["id"] - 1]])


def label_at_random(lab: Lab, truth: np.ndarray, total: int) -> None:
    label(lab, truth, (np.random.default_rng(0).permutation(len(truth))[:total] + 1).tolist())


def wait_for_queue(lab: Lab, truth: np.ndarray) -> float:
    """The next batch is sent at once, while the last model is still scoring every cell."""
    ids = [cell["id"] for cell in lab.take(25)]
    start = time.perf_counter()
    label(lab, truth, ids)
    while any(j["kind"] == "train" and j["state"] != "done" for j in lab.get("/jobs")["jobs"]):
        time.sleep(0.05)
    lab.take(25)
    return time.perf_counter() - start


def used(executor: Executor) -> tuple[float, float]:
    usage = executor.submit(resource.getrusage, resource.RUSAGE_SELF).result()
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 2**20


def main() -> None:
    with project(100_000) as (lab, truth), Worker(lab.site):
        for labels in (400, 9_900):
            label_at_random(lab, truth, labels)
            waits = [wait_for_queue(lab, truth) for _ in range(6)][1:]
            print(f"{labels + 100:,} labels: {np.median(waits):.1f} s, most {max(waits):.1f} s")
    with project(1_000_000) as (lab, truth):
        for labels in (500, 10_000):
            label_at_random(lab, truth, labels)
            lab.work("train")
            with Processes(1) as executor:
                attempt(Run(lab.site, lab.claim("score"), executor))
                seconds, gigabytes = used(executor)
            print(f"Scoring 1M cells, {labels:,} labels: {seconds:.0f} CPU s, {gigabytes:.1f} GB")


if __name__ == "__main__":
    main()
