"""The job that takes a snapshot."""

from collections.abc import Iterable, Iterator

from sqlalchemy import select

from celltally.db.tables import Snapshot
from celltally.services import snapshots
from celltally.services.results import Results
from celltally.storage.snapshots import save_snapshot
from celltally.worker.run import Run


def run_freezing(run: Run) -> None:
    with run.read() as session:  # one transaction, so every file is of the same moment
        asked = select(Snapshot).filter_by(job_id=run.job.id, key=None)
        if snapshot := session.scalar(asked):
            of = run.project(session), snapshot.name, snapshot.contents["time_point"]
            _take(run, snapshot.id, Results(session, run.folder, *of, run.heed_stop))
    with run.write() as session:
        run.finish(session)


def _take(run: Run, snapshot_id: int, results: Results) -> None:
    moment, files = snapshots.frozen(results), snapshots.files(results)
    run.begin_step("Writing the tables, figures and report", len(files))
    key = save_snapshot(run.folder, ((name, _watched(run, pieces)) for name, pieces in files))
    with run.write() as session:
        snapshots.keep(session, snapshot_id, key, moment)


def _watched(run: Run, pieces: Iterable[bytes]) -> Iterator[bytes]:
    for piece in pieces:
        run.heed_stop()
        yield piece
    with run.write(advance=1):
        pass
