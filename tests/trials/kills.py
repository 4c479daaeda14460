"""Rounds of work on a server and a worker that are killed, and on ones that are not."""

import io
import random
import sys
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import urljoin

import httpx2
import numpy as np
import tifffile
from sqlalchemy import func, select
from threadpoolctl import threadpool_limits

from celltally.db.tables import Job, Label
from celltally.imaging.simulation import STAGES, SimulatedField, simulated_plate
from celltally.services.checking import faults
from celltally.services.installation import Installation, open_installation
from celltally.services.jobs import OPEN
from celltally.worker.ledger import DIED
from tests.databases import settings_for
from tests.frozen.make import without_figures
from tests.lab import API, Lab, rows
from tests.trials.children import Child, Tasks

FIELDS, CALLS = 3, 10  # to a round: images, and calls that save labels
# Who may be killed, and after at most how many of its steps: calls, or changes of a running job.
TARGETS = {
    "import": (("server", FIELDS + 2), ("worker", 6), ("tasks", 5)),
    "labelling": (("server", CALLS),),
    "training": (("worker", 4), ("tasks", 4)),
    "export": (("server", 4), ("worker", 12)),
}
LATEST_SECONDS = {"server": 0.02, "worker": 0.08, "tasks": 0.08}  # after that step
PATIENCE_SECONDS = 300
# Postgres does not give the ids of a transaction that was cut off again.
INCIDENTAL = ("cell",)


class Undisturbed:
    def __init__(self, lab: Lab) -> None:
        self.call, self.settle = lab.call, lab.work

    @contextmanager
    def phase(self, name: str) -> Iterator[None]:
        yield


class Disturbed:
    """A client that sends a call again when its answer was lost, and kills once in each phase."""

    def __init__(self, lab: Lab, server: Child, worker: Child, kills: int, seed: int) -> None:
        self._site, self._random = lab.site, random.Random(seed)
        self._children = {"server": server, "worker": worker, "tasks": Tasks(server, worker)}
        self._client = httpx2.Client(headers=lab.client.headers, timeout=60, trust_env=False)
        self.close, self._wanted = self._client.close, kills
        self._victim, self._steps, self._killer = "", 0, None
        self.kills: Counter[tuple[str, str]] = Counter()
        self.lost_answers = self.jobs_cut_off = 0

    @property
    def done(self) -> bool:
        return self.kills.total() >= self._wanted

    @contextmanager
    def phase(self, name: str) -> Iterator[None]:
        self._victim, most = self._random.choice(TARGETS[name])
        self._steps = 0 if self.done else self._random.randint(1, most)
        delay = self._random.uniform(0, LATEST_SECONDS[self._victim])
        self._killer = killer = threading.Timer(delay, self._children[self._victim].kill_and_start)
        try:
            yield
        finally:
            self._steps = 0
            if killer.ident:
                killer.join()
                self.kills[name, self._victim] += 1
        assert (found := list(faults(self._site.settings))) == [], found

    def call(self, method: str, path: str, **options: object) -> httpx2.Response:
        server = self._children["server"]
        self._step("server")
        for again in (False, True):
            assert server.up.wait(PATIENCE_SECONDS), "The server did not start again."
            try:
                answer = self._client.request(method, urljoin(server.link, API + path), **options)
            except httpx2.TransportError:
                if again:
                    raise
                self.lost_answers += 1
            else:  # a conflict says that the first try had got through
                assert answer.is_success or (again and answer.status_code == 409), answer.text
                break
        return answer

    def settle(self) -> None:
        claims, running = set(), select(Job.id, Job.claim).filter_by(state="running")
        for _ in job_changes(self._site, excused=DIED if self._victim == "tasks" else None):
            with self._site.database.read() as session:
                now = session.execute(running).all()
            if now:
                claims.update(now)
                self._step("worker", "tasks")
        self.jobs_cut_off += len(claims) - len(dict(claims))

    def _step(self, *whose: str) -> None:
        if self._victim in whose:
            self._steps -= 1
            if self._steps == 0:
                self._killer.start()


def job_changes(site: Installation, excused: str | None) -> Iterator[None]:
    """Until no job is open. None may meet another error than the excused one, even once."""
    query = select(Job.id, Job.state, Job.claim, Job.step, Job.done, Job.error).order_by(Job.id)
    seen, revision, deadline = None, None, time.monotonic() + PATIENCE_SECONDS
    while seen != []:
        assert time.monotonic() < deadline, f"The jobs are stuck: {seen}"
        time.sleep(0.01)
        if revision != (revision := site.database.revision()):
            with site.database.read() as session:
                jobs = session.execute(query.where(Job.state != "done")).all()
            assert all(job.state in OPEN and job.error in (None, excused) for job in jobs), jobs
            if seen != (seen := jobs):
                yield


class Work:
    """The same rounds for either installation. Each adds to one project."""

    def __init__(self, desk: Any, seed: int) -> None:
        self._desk, self._fields, self.rounds = desk, _endless_plate(seed), 0
        self.confirmed: dict[str, str] = {}
        self.exports: list[list[dict[str, str]]] = []
        desk.call("PUT", "/stages", json={"stages": [{"name": name} for name in STAGES]})

    def round(self) -> None:
        self.rounds += 1
        fields, desk = dict(islice(self._fields, FIELDS)), self._desk
        with desk.phase("import"):
            self._import(fields)
        cells = [cell for cell in self._cells() if cell["image"] in fields][::4]
        with desk.phase("labelling"):
            self._label(cells, fields)
        with desk.phase("training"):
            desk.call("POST", "/train")
            desk.settle()
        with desk.phase("export"):
            self._export()

    def _import(self, fields: dict[str, SimulatedField]) -> None:
        path = f"/imports/{self._desk.call('POST', '/imports', json={}).json()['id']}"
        for name, field in fields.items():
            tifffile.imwrite(file := io.BytesIO(), field.pixels[0])
            self._desk.call("PUT", f"{path}/files", params={"name": name}, content=file.getvalue())
        self._desk.call("POST", f"{path}/start")
        self._desk.settle()

    def _label(self, cells: list[dict[str, str]], fields: dict[str, SimulatedField]) -> None:
        for start in range(CALLS):
            said = {c["cell"]: _true_stage(c, fields[c["image"]]) for c in cells[start::CALLS]}
            labels = [{"cell": int(cell), "stage": stage} for cell, stage in said.items()]
            self._desk.call("POST", "/labels", json={"labels": labels, "more": True})
            self.confirmed |= said

    def _export(self) -> None:
        self._desk.call("POST", "/snapshots", json={"name": f"round{self.rounds}"})
        self._desk.settle()
        for path in (f"/cells.csv?snapshot=round{self.rounds}", "/counts.csv?by=well"):
            self.exports.append(rows(self._desk.call("GET", path).text))
        self.exports.append(self._cells())

    def _cells(self) -> list[dict[str, str]]:
        cells = rows(self._desk.call("GET", "/cells.csv").text)
        labelled = {cell["cell"]: cell["stage"] for cell in cells if cell["source"] == "human"}
        assert labelled == self.confirmed, "A confirmed label is lost."
        assert len({(c["image"], c["x"], c["y"]) for c in cells}) == len(cells), (
            "A cell is doubled."
        )
        return cells

    def results(self) -> list[list[dict[str, str]]]:
        blank = dict.fromkeys(INCIDENTAL, "")
        return [[row | blank for row in table] for table in self.exports]


def _endless_plate(seed: int) -> Iterator[tuple[str, SimulatedField]]:
    for turn in range(1_000):
        for field in simulated_plate(seed + turn):
            yield f"{field.well}_s{field.site + 2 * turn}.tif", field


def _true_stage(cell: dict[str, str], field: SimulatedField) -> str:
    distances = np.hypot(*(field.centres - (float(cell["x"]), float(cell["y"]))).T)
    return STAGES[field.stages[distances.argmin()]]


def disturbed_run(data: Path, kills: int, seed: int) -> tuple[Work, Disturbed]:
    with (
        open_installation(settings_for(data)) as site,
        closing(
            Child(data, data.parent, "serve", "--port", "0", "--no-browser", "--no-jobs")
        ) as server,
        closing(Child(data, data.parent, "worker")) as worker,
        closing(Disturbed(Lab(site), server, worker, kills, seed)) as desk,
    ):
        work = Work(desk, seed)
        while not desk.done:
            work.round()
            print(f"Round {work.rounds}: {desk.kills.total()} kills", file=sys.stderr)
        with site.database.read() as session:
            logged = session.scalar(select(func.count(Label.id)))
        assert logged == len(work.confirmed), "A label is logged twice."
    return work, desk


def undisturbed_run(data: Path, rounds: int, seed: int) -> Work:
    with open_installation(settings_for(data).model_copy(update={"pretrained": "off"})) as site:
        work = Work(Undisturbed(Lab(site)), seed)
        with without_figures(), threadpool_limits(1):  # one thread, as in a worker's processes
            for _ in range(rounds):
                work.round()
    return work


def trial(folder: Path, kills: int, seed: int) -> tuple[Work, Disturbed]:
    """Raises AssertionError at the first thing that is lost, doubled, damaged or different."""
    work, desk = disturbed_run(folder / "disturbed", kills, seed)
    compare(work, undisturbed_run(folder / "undisturbed", work.rounds, seed))
    return work, desk


def compare(work: Work, calm: Work) -> None:
    for ours, theirs in zip(work.results(), calm.results(), strict=True):
        for one, other in zip(ours, theirs, strict=True):
            assert one == other, f"The results differ: {one} and {other}"
