"""The job that prepares a download."""

from functools import partial

from celltally.services import downloads, snapshots
from celltally.worker.run import Run


def run_preparing(run: Run) -> None:
    order = downloads.Order.of(run.job)
    with run.read() as session:
        asked = run.project(session), order.export, order.snapshot
        made = snapshots.download(session, run.folder, *asked, partial(_show, run))
        downloads.save(run.folder, order, made.pieces)
    with run.write() as session:
        run.finish(session)


def _show(run: Run, done: int, total: int) -> None:
    run.heed_stop()
    with run.write() as session:
        row = run.row(session)
        row.step, row.done, row.total = "Writing the file", done, total
