"""Number the time points whose names give only their order."""

from collections import defaultdict

from sqlalchemy import select, update

from celltally.db.tables import Image, Sample
from celltally.worker.run import Run

A_DATE = 10**9  # seconds; no experiment lasts as long, and no counter gets as far


def number_times(run: Run) -> None:
    """Over the whole project, since a series may arrive in parts and in any order.

    A date counts from its plate's first one.
    """
    with run.write() as session:
        timed = select(Image.id, Image.moment, Image.seconds, Sample.plate).outerjoin(Sample)
        rows = session.execute(
            timed.where(Image.project_id == run.job.project_id, Image.moment.is_not(None))
        ).all()
        starts: dict[str | None, float] = defaultdict(float)
        for row in sorted(rows, key=lambda row: -row.moment):
            if row.moment >= A_DATE:
                starts[row.plate] = row.moment
        since = {r.id: r.moment - starts[r.plate] * (r.moment >= A_DATE) for r in rows}
        points = {moment: point for point, moment in enumerate(sorted(set(since.values())))}
        changes = [
            {
                "id": row.id,
                "time_point": points[since[row.id]],
                "seconds": since[row.id] if row.moment >= A_DATE else row.seconds,
            }
            for row in rows
        ]
        if changes:
            session.execute(update(Image), changes)
