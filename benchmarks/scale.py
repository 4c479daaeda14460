"""From 100,000 to ten million cells: `python -m benchmarks.scale FOLDER [CELLS ...] [--labels N]`.

FOLDER keeps the generated projects for the next run, 2.4 kB a cell. Each run starts them again
from the same labels. Linux only: it reads each process's peak memory from /proc.
"""

import argparse
import re
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import httpx2
import numpy as np
import psutil
import tifffile
from numpy.typing import NDArray
from sqlalchemy import select, update

from celltally.db.tables import Job, Project, Sample, Vote
from celltally.imaging.simulation import simulated_plate
from celltally.services import jobs
from celltally.services.installation import open_installation
from celltally.settings import Settings
from celltally.worker import purging
from tests.browser import launching
from tests.lab import API, Lab
from tests.trials.generated import STAGES, draw_fields, label_at_random, store_field

SIZES = (100_000, 1_000_000, 10_000_000)
CELLS_PER_FIELD = 5_000
WELLS = [f"{row}{column:02}" for row in "AB" for column in range(1, 11)]  # at every size
BATCH, ROUNDS, BATCHES, IMPORTED_FIELDS = 25, 15, 7, 40
COUNTS = "/projects/p/counts"
PAGES = {
    "An image's page": "/projects/p/images/7",
    "A stage's examples": f"{API}/examples",
    "Gallery page": "/projects/p/cells?stage=stage 3",
}

Figures = dict[str, list[float]]  # a row of the table is the median of its samples


def generate(lab: Lab, cells: int, file: Path) -> None:
    lab.set_stages(*STAGES)
    truth, seconds = [], []
    for number, (own, *features) in enumerate(
        draw_fields(cells // CELLS_PER_FIELD, CELLS_PER_FIELD)
    ):
        start = time.process_time()
        store_field(lab, number, *features, WELLS[number % len(WELLS)])
        seconds.append(time.process_time() - start)
        truth.append(own.astype(np.int8))
    np.savez(file, truth=np.concatenate(truth), seconds=seconds)


def lay_out(lab: Lab) -> None:
    """Eight doses and both controls, in two replicates."""
    with lab.site.database.write() as session:
        session.get_one(Project, lab.project.id).channels = ["1", "2", "3"]
        for sample in session.scalars(select(Sample).where(Sample.well.in_(WELLS))):
            row, column = divmod(WELLS.index(sample.well), 10)
            controls = {0: ("DMSO", "negative"), 9: ("Reference", "positive")}
            sample.treatment, sample.role = controls.get(column, ("Compound", "dose"))
            sample.replicate = str(row + 1)
            if column not in controls:
                sample.dose, sample.unit = round(0.01 * 3**column, 3), "µM"


def cancel_jobs(lab: Lab) -> None:
    with lab.site.database.write() as session:
        session.execute(update(Job).where(Job.state.in_(jobs.OPEN)).values(state="cancelled"))


def start_again(lab: Lab, truth: NDArray[Any], labels: int) -> None:
    with lab.site.database.read() as session:
        lab.post("/labels/clear", cells=session.scalars(select(Vote.cell_id)).all())
    label_at_random(lab, truth, labels)
    if not lab.get()["model"]:  # the Counts page must have had one, to have loaded its libraries
        lab.work()
    cancel_jobs(lab)
    with lab.site.database.write() as session:
        jobs.enqueue(session, lab.project, "sketch")
    lab.work("sketch")


def cpu_seconds(*processes: psutil.Process) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def peak_megabytes(process: psutil.Process) -> float:
    found = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())
    return int(found[1]) * 1024 / 1e6 if found else 0  # none once it has ended


class Visit:
    """One person at a real server."""

    def __init__(self, client: httpx2.Client, truth: NDArray[Any], figures: Figures) -> None:
        self._client, self._truth, self._figures = client, truth, figures
        (self._server,) = (c for c in psutil.Process().children() if "serve" in c.cmdline())

    def first_model(self) -> None:
        """Scoring includes the start of its processes, and the learning curve."""
        for page in (COUNTS, *PAGES.values()):  # the first call of each loads its libraries
            self._call("GET", page)
        self._call("POST", f"{API}/train")
        self._wait_for("train")
        before, start = cpu_seconds(*self._processes()), time.perf_counter()
        self._wait_for(*jobs.LANES, pause=0.5)
        cpu = cpu_seconds(*self._processes()) - before
        self._per_million("Scoring, s a million cells", time.perf_counter() - start)
        self._per_million("Scoring, CPU s a million cells", cpu)
        self._timed("Counts page, the first of a new model, ms", "GET", COUNTS)

    def at_rest(self) -> None:
        """The batches are left open, which holds the retrain back for longer than this takes."""
        for _ in range(ROUNDS):
            self._label(self._take("Queue call, ms"), "Label call, ms", more=True)
            self._timed("Counts page, after a label, ms", "GET", COUNTS)
        for _ in range(ROUNDS):
            self._timed("Counts page, ms", "GET", COUNTS)

    def batches(self) -> None:
        """Each is sent as soon as the last has its queue, and so while that model scores."""
        waits = []
        for _ in range(BATCHES):
            cells, start = self._take("Queue call, while scoring, ms"), time.perf_counter()
            self._label(cells, "Label call, while scoring, ms", more=False)
            self._wait_for("train")
            waits.append(time.perf_counter() - start)
            self._timed("Counts page, while scoring, ms", "GET", COUNTS)
        self._figures["From a batch to the new queue, at rest, s"] = waits[:1]
        self._figures["The same while scoring, s"] = waits[1:]
        self._figures["The longest of those, s"] = [max(waits[1:])]

    def browse(self) -> None:
        for name, page in [*PAGES.items()] * 3:
            self._timed(f"{name}, ms", "GET", page)

    def export(self) -> None:
        before, start = cpu_seconds(self._server), time.perf_counter()
        with self._client.stream("GET", f"{API}/cells.csv") as response:
            count_rows(response.raise_for_status().iter_raw(), len(self._truth))
        self._per_million("Export over REST, s a million cells", time.perf_counter() - start)
        self._per_million("Export, CPU s a million cells", cpu_seconds(self._server) - before)

    def note_memory(self) -> None:
        server, *tasks = map(peak_megabytes, self._processes())
        self._figures["Peak memory of the server, MB"] = [server]
        self._figures["Of the largest task process, MB"] = [max(tasks)]

    def _processes(self) -> list[psutil.Process]:
        return [self._server, *self._server.children(recursive=True)]

    def _take(self, name: str) -> list[int]:
        taken = self._timed(name, "POST", f"{API}/queue", {"size": BATCH, "release": True})
        cells = taken.json()["cells"]
        assert len(cells) == BATCH
        return [cell["id"] for cell in cells]

    def _label(self, cells: list[int], name: str, more: bool) -> None:
        labels = [{"cell": cell, "stage": STAGES[self._truth[cell - 1]]} for cell in cells]
        self._timed(name, "POST", f"{API}/labels", {"labels": labels, "more": more})

    def _wait_for(self, *kinds: str, pause: float = 0.05) -> None:
        while True:
            listed = self._call("GET", f"{API}/jobs").json()["jobs"]
            assert not any(job["state"] == "failed" for job in listed), listed
            if not any(job["kind"] in kinds and job["state"] in jobs.OPEN for job in listed):
                return
            time.sleep(pause)

    def _call(self, method: str, url: str, body: object = None) -> httpx2.Response:
        return self._client.request(method, url, json=body).raise_for_status()

    def _timed(self, name: str, method: str, url: str, body: object = None) -> httpx2.Response:
        start = time.perf_counter()
        response = self._call(method, url, body)
        self._figures[name].append(1000 * (time.perf_counter() - start))
        return response

    def _per_million(self, name: str, seconds: float) -> None:
        self._figures[name].append(seconds * 1e6 / len(self._truth))


@contextmanager
def visit(lab: Lab, truth: NDArray[Any], figures: Figures) -> Iterator[Visit]:
    defaults = {"CELLTALLY_WORKERS": "", "CELLTALLY_PRETRAINED": "on"}
    with launching.celltally(lab.site.folder.root, "serve", **defaults) as server:
        headers, address = lab.client.headers, server.address
        with httpx2.Client(
            base_url=address, headers=headers, trust_env=False, timeout=60
        ) as client:
            yield Visit(client, truth, figures)


def count_rows(
    pieces: Iterable[bytes], cells: int, each: Callable[[], None] = lambda: None
) -> None:
    lines = 0
    for piece in pieces:
        lines += piece.count(b"\n")
        each()
    assert lines == cells + 1, lines


def export_by_command(lab: Lab, cells: int, figures: Figures) -> None:
    line = [sys.executable, "-m", "celltally", "--data", str(lab.site.folder.root)]
    start, peaks = time.perf_counter(), []
    with psutil.Popen([*line, "export", "p", "cells", "--out", "-"], stdout=subprocess.PIPE) as run:
        pieces = iter(partial(run.stdout.read, 2**22), b"")
        count_rows(pieces, cells, lambda: peaks.append(peak_megabytes(run)))
    seconds = (time.perf_counter() - start) * 1e6 / cells
    figures["Export by command, with start-up, s a million cells"] = [seconds]
    figures["Peak memory of that command, MB"] = [max(peaks)]


def import_more(lab: Lab, figures: Figures) -> None:
    """The same pictures join a project of each size, and are then purged."""
    with TemporaryDirectory() as folder:
        for number, field in enumerate(islice(simulated_plate(), IMPORTED_FIELDS)):
            pixels = np.tile(field.pixels, (3, 1, 1))
            tifffile.imwrite(Path(folder, f"late {number}.tif"), pixels, imagej=True)
        for _ in range(2):  # the first loads the libraries
            added, start = lab.start_import(Path(folder)), time.process_time()
            lab.work("images")
            figures[f"Importing {IMPORTED_FIELDS} more fields, CPU s"] = [
                time.process_time() - start
            ]
            assert lab.get(f"/imports/{added}")["images"] == IMPORTED_FIELDS
            gone = lab.post("/deleted-images", import_id=added, confirm=True)
            purging.purge(lab.site.database, gone["id"])


def measure(folder: Path, cells: int, labels: int) -> Figures:
    figures: Figures = defaultdict(list)
    with open_installation(Settings(data=folder / "data")) as site:
        lab = Lab(site)
        if not (file := folder / "generated.npz").exists():
            assert not lab.get()["cells"], f"{folder} was left unfinished. Delete it."
            generate(lab, cells, file)
        with np.load(file) as generated:
            truth, storing = generated["truth"], generated["seconds"]
        figures["Storing measured cells, CPU s a million"] = [storing.sum() * 1e6 / cells]
        lay_out(lab)
        start_again(lab, truth, labels)
        with visit(lab, truth, figures) as person:
            for step in (person.first_model, person.browse, person.export, person.at_rest):
                step()
            person.batches()
            person.note_memory()
        cancel_jobs(lab)
        export_by_command(lab, cells, figures)
        import_more(lab, figures)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("cells", type=int, nargs="*", default=SIZES)
    parser.add_argument("--labels", type=int, default=400, help="at the start; a run adds 550")
    given = parser.parse_args()
    found = [measure(given.folder / str(cells), cells, given.labels) for cells in given.cells]
    print("| Cells |", *(f"{cells:,} |" for cells in given.cells), "Last ÷ first |")
    print("| --- " * (len(found) + 2) + "|")
    for name in found[0]:
        row = [float(np.median(figures[name])) for figures in found]
        shown = (f"{value:,.{int(value < 20)}f} |" for value in row)
        print(f"| {name} |", *shown, f"{row[-1] / row[0]:.1f} |")


if __name__ == "__main__":
    main()
