"""The counts page of a 384-well plate with a million cells: `python -m benchmarks.dashboard`."""

import gc
import re
import time
from html import unescape

import numpy as np
from sqlalchemy import select

from celltally.db.tables import Sample
from celltally.formats.wells import position
from tests.lab import Lab
from tests.trials.generated import label, label_at_random, project

PAGES = ("counts", "counts?by=well", "counts?by=image", "counts?precision=1", "cells?stage=stage 3")
RUNS = 9


def lay_out(lab: Lab) -> None:
    """Four compounds at 22 doses, in four replicates, with both controls in every row."""
    with lab.site.database.write() as session:
        for sample in session.scalars(select(Sample)):
            row, column = position(sample.well or "")
            sample.replicate = str((row - 1) % 4 + 1)
            if column == 1:
                sample.treatment, sample.role = "DMSO", "negative"
            elif column == 24:
                sample.treatment, sample.role = "Reference", "positive"
            else:
                sample.treatment, sample.role = f"Compound {(row + 3) // 4}", "dose"
                sample.dose, sample.unit = round(0.01 * 1.5**column, 3), "µM"


def timed(lab: Lab, url: str, saving: bool = True) -> str:
    """With something saved before each request, as while people are labelling."""
    times = []
    for _ in range(RUNS):
        if saving:
            lab.take(1)
        start = time.perf_counter(), time.process_time()
        response = lab.client.get(url).raise_for_status()
        times.append((time.perf_counter() - start[0], time.process_time() - start[1]))
    (first, _), (wall, cpu) = 1000 * np.array(times[0]), 1000 * np.median(times, axis=0)
    size = len(response.content) // 1000
    return f"{wall:.0f} ms ({cpu:.0f} ms of CPU; the first time {first:.0f} ms), {size} kB"


def report(lab: Lab) -> None:
    for page in PAGES:
        print(f"{page}: {timed(lab, f'/projects/p/{page}')}")
    (poll,) = re.findall(r'hx-get="([^"]*seen=[^"]*)"', lab.client.get("/projects/p/counts").text)
    print(f"An update with nothing new: {timed(lab, unescape(poll), saving=False)}")


def prepare(lab: Lab, truth: np.ndarray) -> None:
    lay_out(lab)
    label_at_random(lab, truth, 400)
    lab.work()
    label(lab, truth, [cell["id"] for cell in lab.take(100)])
    lab.work("train")


def main() -> None:
    with project(1_000_000) as (lab, truth):
        prepare(lab, truth)
        gc.freeze()  # as the server does
        report(lab)


if __name__ == "__main__":
    main()
