"""Many labellers at once: `python -m benchmarks.labellers FOLDER [--label-studio PROGRAM]`.

FOLDER keeps the generated projects for the next run. Each run labels a copy, on SQLite or, with
CELLTALLY_TEST_DATABASE=postgres, on a Postgres server of its own that syncs its commits.
"""

import argparse
import os
import shutil
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import tifffile
from numpy.typing import NDArray
from sqlalchemy import update

from benchmarks import label_studio
from benchmarks.crowd import Client, Tally, label_together
from celltally.db.tables import Project
from celltally.services.installation import move_to_postgres, open_installation
from celltally.settings import Settings
from tests import databases
from tests.browser.launching import celltally
from tests.lab import API, Lab, fields
from tests.trials.generated import STAGES, generate

CELLS_PER_FIELD = 5_000
FIRST_LABELS = 200
IMPORTED_FIELDS = 120


@dataclass(frozen=True)
class Served:
    lab: Lab
    address: str
    truth: NDArray[np.intp]

    def label(self, people: int, batch: int, seconds: float, pause: float) -> Tally:
        clients = [self.lab.client_as(f"person {n}", "labeller") for n in range(people)]
        tokens = [client.headers["Authorization"] for client in clients]
        before = self.lab.get()["labels"]
        tally = label_together(self.address, tokens, partial(self._person, batch), seconds, pause)
        if missing := before + len(tally.waits["label"]) - self.lab.get()["labels"]:
            tally.errors.append(f"{missing} labels are missing")
        return tally

    def _person(self, batch: int, client: Client) -> Iterator[None]:
        """One label a call, and each asks for a retrain."""
        while True:
            taken = client.call("queue", "POST", f"{API}/queue", {"size": batch}) or {"cells": []}
            if len(taken["cells"]) < batch:
                client.tally.errors.append("a short batch")
            for cell in (each["id"] for each in taken["cells"]):
                client.tally.handed_out.append(cell)
                yield
                stage = STAGES[self.truth[(cell - 1) % len(self.truth)]]
                answer = {"labels": [{"cell": cell, "stage": stage}]}
                client.call("label", "POST", f"{API}/labels", answer)

    def jobs(self) -> str:
        listed = self.lab.get("/jobs")["jobs"]
        states = Counter(f"{job['kind']} {job['state']}" for job in listed)
        return f"model {self.lab.get()['model']['version']}; last jobs: {dict(states)}"


def prepare(folder: Path, cells: int) -> None:
    with open_installation(Settings(data=folder / "data", pretrained="off")) as site:
        lab = Lab(site)
        truth = generate(lab, cells // CELLS_PER_FIELD, CELLS_PER_FIELD)
        first = np.random.default_rng(0).choice(cells, FIRST_LABELS, replace=False) + 1
        lab.label([{"id": id_} for id_ in first], lambda cell: STAGES[truth[cell["id"] - 1]])
        lab.work()
    np.save(folder / "truth.npy", truth)


@contextmanager
def served(folder: Path, cells: int) -> Iterator[Served]:
    if not (truth := folder / str(cells) / "truth.npy").exists():
        prepare(truth.parent, cells)
    with TemporaryDirectory(dir=folder) as temporary:
        data = shutil.copytree(
            truth.with_name("data"), Path(temporary, "data"), copy_function=_copy
        )
        if databases.ON_POSTGRES:
            databases.HASTY = "-c unix_socket_directories="  # as a lab would run it
            databases.give_empty_database(data)
            move_to_postgres(databases.settings_for(data))
        settings, defaults = databases.settings_for(data), {"CELLTALLY_WORKERS": ""}
        with open_installation(settings) as site, celltally(data, "serve", **defaults) as server:
            yield Served(Lab(site), server.address, np.load(truth))


def _copy(source: str, target: str) -> None:
    """The files on the shelves never change, so the copies share them."""
    (shutil.copy if Path(source).parent.name == "data" else os.link)(source, target)


def write_plate(folder: Path) -> None:
    """Three channels, like the generated cells; 1024 × 1024 pixels."""
    rng = np.random.default_rng(0)
    for number, field in enumerate(islice(cycle(fields()), IMPORTED_FIELDS)):
        pixels = np.tile(field.pixels[0], (3, 2, 2))
        pixels += rng.integers(2, size=pixels.shape, dtype=pixels.dtype)
        tifffile.imwrite(folder / f"late {number}.tif", pixels, imagej=True)


def with_pauses(folder: Path, seconds: float) -> None:
    with served(folder, 1_000_000) as server, TemporaryDirectory(dir=folder) as images:
        with server.lab.site.database.write() as session:
            session.execute(update(Project).values(channels=["1", "2", "3"]))
        write_plate(Path(images))
        os.sync()  # or the first commits would wait for these files
        server.lab.start_import(Path(images))
        time.sleep(5)
        print("Twenty people, a million cells:", server.label(20, 25, seconds, pause=1))
        print(f"  {server.lab.get()['images'] - 200} fields imported meanwhile; {server.jobs()}")


def flat_out(folder: Path, seconds: float, peer: Path | None) -> None:
    with served(folder, 100_000) as server:
        ours = server.label(10, 1, seconds, pause=0)
        print("Ten clients, 100,000 cells:", ours, f"\n  {server.jobs()}")
    if peer:
        theirs = label_studio.label(peer, folder / "label-studio", 100_000, 10, seconds)
        print("Label Studio:", theirs)
        print(f"Ratio: {ours.labels_a_second / theirs.labels_a_second:.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--label-studio", type=Path, help="in an environment of its own")
    parser.add_argument("--only", choices=["pauses", "flat-out"])
    parser.add_argument("--seconds", type=float, default=60)
    given = parser.parse_args()
    if given.only != "flat-out":
        with_pauses(given.folder, given.seconds)
    if given.only != "pauses":
        flat_out(given.folder, given.seconds, given.label_studio)


if __name__ == "__main__":
    main()
