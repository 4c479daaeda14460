"""Number the time points whose names give only their order."""

from collections import defaultdict
from collections.abc import Hashable, Mapping

from sqlalchemy import select, update

from celltally.db.tables import Image, Sample
from celltally.services import imports
from celltally.services.imports import Note
from celltally.worker.run import Run

A_DATE = 10**9  # seconds; no experiment lasts as long, and no counter gets as far
SHARED = 1.5  # times the longest series: with more distinct times, each position has its own
TOLD = (
    "The names were taken for {:,} time points, and a count is of one of them. If the number means "
    "something else, delete this import and give a pattern with {{site}} in its place."
)


def number_times(run: Run, import_id: int) -> None:
    """Over the whole project, since a series may arrive in parts and in any order.

    A date counts from its plate's first one.
    """
    with run.write() as session:
        facts = (Image.id, Image.moment, Image.seconds, Image.sample_id, Image.site, Sample.plate)
        timed = select(*facts, Image.import_id).outerjoin(Sample).where(Image.moment.is_not(None))
        rows = session.execute(timed.where(Image.project_id == run.job.project_id)).all()
        starts: dict[str | None, float] = defaultdict(float)
        for row in sorted(rows, key=lambda row: -row.moment):
            if row.moment >= A_DATE:
                starts[row.plate] = row.moment
        since = {r.id: r.moment - starts[r.plate] * (r.moment >= A_DATE) for r in rows}
        points = time_points(since, {row.id: (row.sample_id, row.site) for row in rows})
        changes = [
            {
                "id": row.id,
                "time_point": points[row.id],
                "seconds": since[row.id] if row.moment >= A_DATE else row.seconds,
            }
            for row in rows
        ]
        if changes:
            session.execute(update(Image), changes)
        own = {points[row.id] for row in rows if row.import_id == import_id}
        if len(own) > 1:
            imports.add_notes(session, import_id, [Note("note", "", TOLD.format(len(own)))])


def time_points(times: Mapping[int, float], positions: Mapping[int, Hashable]) -> dict[int, int]:
    """By image. Wells that were stamped one after the other are still of one time point."""
    series = defaultdict(set)
    for image, time in times.items():
        series[positions[image]].add(time)
    every = set(times.values())
    if len(every) <= SHARED * max(map(len, series.values()), default=0):
        series = defaultdict(set, dict.fromkeys(series, every))
    ranks = {place: {t: n for n, t in enumerate(sorted(own))} for place, own in series.items()}
    return {image: ranks[positions[image]][time] for image, time in times.items()}
