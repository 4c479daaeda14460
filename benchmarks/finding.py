"""The gallery among a million cells: `python -m benchmarks.finding`."""

import gc
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from benchmarks.dashboard import lay_out, timed
from celltally.services.installation import open_installation
from celltally.settings import Settings
from tests.lab import Lab
from tests.trials.generated import label_at_random, project

PAGES = (
    *("like=123456", "like=123456&source=uncertain", "new=true", "page=20000", "labeller=admin"),
    *("stage=stage 3&source=auto", "min_confidence=0.5&max_confidence=0.7", "treatment=DMSO"),
)


def first_call(data: str) -> None:
    """In a new process, which has shown the list of projects, as after signing in."""
    with open_installation(Settings(data=Path(data))) as site:
        lab = Lab(site)
        gc.freeze()  # as the server does
        lab.client.get("/").raise_for_status()
        start = time.perf_counter(), time.process_time()
        lab.client.get("/projects/p/cells?like=654321").raise_for_status()
        wall, cpu = time.perf_counter() - start[0], time.process_time() - start[1]
        print(f"like, first after a restart: {1000 * wall:.0f} ms ({1000 * cpu:.0f} ms of CPU)")


def report(lab: Lab) -> None:
    gc.freeze()
    for page in PAGES:
        print(f"{page}: {timed(lab, f'/projects/p/cells?{page}', saving=False)}")
    code = "import sys, benchmarks.finding as b; b.first_call(sys.argv[1])"
    subprocess.run([sys.executable, "-c", code, lab.site.folder.root], check=True)


def prepare(lab: Lab, truth: np.ndarray) -> None:
    lay_out(lab)
    label_at_random(lab, truth, 500)
    lab.work("train", "score")
    start = time.process_time()
    lab.work("sketch")
    print(f"Sketching: {time.process_time() - start:.0f} s of CPU")


if __name__ == "__main__":
    with project(1_000_000) as (lab, truth):
        prepare(lab, truth)
        report(lab)
