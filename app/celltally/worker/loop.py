"""The worker: a thread per lane that claims jobs and runs their tasks in other processes."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Executor
from contextlib import suppress
from functools import partial
from typing import Self

from celltally import limits
from celltally.compute.remote import ClusterError
from celltally.compute.training import load_learners
from celltally.db.tables import Job
from celltally.db.trouble import trouble
from celltally.errors import CelltallyError
from celltally.services.installation import Installation
from celltally.services.jobs import LANES
from celltally.storage.links import decoding_in
from celltally.worker import ledger
from celltally.worker.cluster import Cluster
from celltally.worker.describing import run_describing
from celltally.worker.freezing import run_freezing
from celltally.worker.importing import run_import
from celltally.worker.learning import run_comparing, run_scoring, run_training
from celltally.worker.outlining import run_segmenting
from celltally.worker.preparing import run_preparing
from celltally.worker.processes import Processes
from celltally.worker.run import Run, StoppedError
from celltally.worker.sketching import run_sketching
from celltally.worker.sweeping import sweep

HANDLERS: dict[str, Callable[[Run], None]] = {
    "import": run_import,
    "segment": run_segmenting,
    "train": run_training,
    "score": run_scoring,
    "describe": run_describing,
    "compare": run_comparing,
    "sketch": run_sketching,
    "snapshot": run_freezing,
    "download": run_preparing,
}
POLL_SECONDS = 0.1
SWEEP_SECONDS = 60

log = logging.getLogger(__name__)


class Worker:
    """Runs jobs while it is entered: those of one project, or of all."""

    def __init__(self, site: Installation, project_id: int | None = None) -> None:
        self._site, self._project_id = site, project_id
        self._stopping = threading.Event()
        self._runs: set[Run] = set()
        # Training has a process to itself and goes first, because people wait for its queue. The
        # pretrained view's tasks are long, so they get what is left. A command waits for it all.
        niceness, workers = (4 if project_id is None else 0), site.settings.workers
        self._training, self._bulk = Processes(1), _executor(site, niceness)
        self._spare = _executor(site, 2 * niceness)
        self._pictures = Processes(workers)  # for images that are read in place
        self._decoding = decoding_in(self._pictures)
        executors = {"train": self._training, "describe": self._spare, "snapshot": self._spare}
        # One more thread for downloads than a person can keep busy. A command takes none, as it
        # would leave them half done.
        lanes = [lane for lane in dict.fromkeys(LANES.values()) if lane != "download"]
        lanes += ["download"] * (limits.OPEN_DOWNLOADS + 1 if project_id is None else 0)
        self._called = {threading.Event(): lane for lane in lanes}
        duties = [
            *(
                (0, partial(self._work, called, lane, executors.get(lane, self._bulk)))
                for called, lane in self._called.items()
            ),
            (0, self._call_lanes),
            (ledger.CLAIM_SECONDS / 6, self._renew_claims),
            (SWEEP_SECONDS, partial(sweep, site)),
        ]
        self._threads = [threading.Thread(target=self._repeat, args=duty) for duty in duties]

    def __enter__(self) -> Self:
        self._decoding.__enter__()
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        for called in (*self._called, self._site.bell):
            called.set()
        for run in self._runs.copy():
            run.stopped.set()
        for thread in self._threads:
            thread.join()
        self._decoding.__exit__(None, None, None)
        for processes in (self._bulk, self._training, self._spare, self._pictures):
            processes.shutdown()

    def warm(self) -> None:
        """Start the process for training, so that the first retrain need not wait for it."""
        self._training.submit(load_learners)

    def _repeat(self, seconds: float, duty: Callable[[], None]) -> None:
        while not self._stopping.is_set():
            try:
                duty()
                self._stopping.wait(seconds)
            except Exception as error:
                _log_failure("The worker hit an error and will try again.", error)
                self._stopping.wait(max(seconds, 2))

    def _call_lanes(self) -> None:
        """One light query for all of them, since it shares the interpreter with the server."""
        with self._site.database.read() as session:
            stirring = set(session.connection().scalars(ledger.STIRRING, {"now": time.time()}))
        for called, lane in self._called.items():
            if lane in stirring:
                called.set()
        self._site.bell.wait(POLL_SECONDS)
        self._site.bell.clear()

    def _work(self, called: threading.Event, lane: str, executor: Executor) -> None:
        called.wait()
        called.clear()
        while not self._stopping.is_set() and (job := self._claim(lane)):
            self._runs.add(run := Run(self._site, job, executor))
            if self._stopping.is_set():
                run.stopped.set()
            try:
                attempt(run)
            finally:
                self._runs.remove(run)

    def _claim(self, lane: str) -> Job | None:
        with self._site.database.read() as session:  # an idle worker takes no write lock
            if session.scalar(ledger.claimable(lane, self._project_id)) is None:
                return None
        with self._site.database.write() as session:
            ledger.renew(session, self._claims())  # which lapse while a laptop sleeps
            return ledger.claim(session, lane, self._project_id)

    def _claims(self) -> dict[str, Run]:
        return {run.job.claim or "": run for run in self._runs.copy()}

    def _renew_claims(self) -> None:
        if runs := self._claims():
            with self._site.database.write() as session:
                held = ledger.renew(session, runs)
            for claim in runs.keys() - held:
                runs[claim].stopped.set()


def _executor(site: Installation, niceness: int) -> Executor:
    if address := site.settings.dask_scheduler:
        return Cluster(address, site.folder, priority=-niceness)
    return Processes(site.settings.workers, niceness)


def attempt(run: Run) -> None:
    """Run a claimed job, and record why if it does not finish."""
    outcome: Callable[[Job], None]
    job, began = f"Job {run.job.id} ({run.job.kind}, project {run.job.project_id})", time.time()
    log.info("%s began.", job)
    try:
        HANDLERS[run.job.kind](run)
        log.info("%s was done in %.1f s.", job, time.time() - began)
        return
    except StoppedError:
        log.info("%s was stopped.", job)
        outcome = ledger.give_back
    except CelltallyError as error:  # the input is at fault: another try would end the same way
        log.info("%s was refused: %r", job, str(error))
        outcome = partial(ledger.end, state="failed", error=str(error))
    except ClusterError as error:
        log.error("%s failed. %s", job, error)
        outcome = partial(ledger.fail, error=str(error))
    except Exception as error:
        cause = trouble(error)
        _log_failure(f"{job} {'must wait' if cause else 'failed'}.", error)
        outcome = partial(ledger.postpone if cause else ledger.fail, error=cause or _explain(error))
    with suppress(StoppedError), run.write() as session:
        outcome(run.row(session))


def _log_failure(what: str, error: Exception) -> None:
    """A traceback would only hide a cause that is known."""
    if cause := trouble(error):
        log.error("%s %s", what, cause)
    else:
        log.error("%s", what, exc_info=error)


def _explain(error: Exception) -> str:
    if isinstance(error, BrokenExecutor | MemoryError):
        return ledger.DIED
    if isinstance(error, OSError) and error.strerror:
        return f"A file could not be read or written: {error.strerror}."
    first_line = str(error).partition("\n")[0]
    return f"An unexpected error ({type(error).__name__}: {first_line[:200]})."
