"""Exports that a job prepares, so that nobody waits for one without seeing how far it is."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from sqlalchemy import Select, delete, select
from sqlalchemy.orm import Session

from celltally import limits
from celltally.db.tables import Job, Project, User
from celltally.errors import ConflictError, NotFoundError, ThrottledError, TooLargeError
from celltally.services import jobs
from celltally.services.exports import Export
from celltally.storage.folder import DataFolder

KEPT_SECONDS = 24 * 3600
FRESH_SECONDS = 600  # whoever waited for a file has begun to fetch it by now
EXPIRED = "This download has expired, or is not yours. Ask for it again."
NO_ROOM = "The server's disk has too little room to prepare this file. Download it directly."


@dataclass(frozen=True)
class Order:
    """It is kept in its job's `request`."""

    export: Export
    snapshot: str | None
    user_id: int
    file_name: str
    key: str

    @classmethod
    def of(cls, job: Job) -> Self:
        facts = dict(job.request or {})
        return cls(Export(**facts.pop("export")), **facts)


def ask(session: Session, project: Project, order: Order) -> Job:
    open_ = session.scalars(_all().where(Job.state.in_(jobs.OPEN)))
    if sum(Order.of(job).user_id == order.user_id for job in open_) >= limits.OPEN_DOWNLOADS:
        raise ThrottledError(
            f"{limits.OPEN_DOWNLOADS} of your downloads are being prepared. "
            "Wait for one, or cancel it on its Export page."
        )
    job = jobs.enqueue(session, project, "download")
    job.request = asdict(order)
    return job


def list_own(session: Session, project: Project, user: User) -> list[Job]:
    """Newest first."""
    found = session.scalars(_all().filter_by(project_id=project.id))
    return [job for job in found if Order.of(job).user_id == user.id]


def get_own(session: Session, project: Project, user: User, job_id: int) -> Job:
    job = session.scalar(_all().filter_by(id=job_id, project_id=project.id))
    if job is None or Order.of(job).user_id != user.id:
        raise NotFoundError(EXPIRED)
    return job


def state(folder: DataFolder, job: Job) -> str:
    """A job's states, and `expired`. No backup holds the file."""
    return "expired" if job.state == "done" and not _path(folder, job).exists() else job.state


def ready_file(folder: DataFolder, job: Job) -> Path:
    if (found := state(folder, job)) == "expired":
        raise NotFoundError(EXPIRED)
    if found != "done":
        raise ConflictError(f"This download is not ready: its state is “{found}”.")
    return _path(folder, job)


def save(folder: DataFolder, order: Order, pieces: Iterable[bytes]) -> None:
    """It leaves as much room as it takes, so that labels can still be saved."""
    with folder.new_file("downloads", order.key) as file:
        for piece in pieces:
            file.write(piece)
            if file.tell() > folder.free_bytes():
                raise TooLargeError(NO_ROOM)


def expire(session: Session, sizes: dict[str, int]) -> set[str]:
    """Forgets old downloads, and gives the keys among `sizes` that are no longer wanted."""
    now = time.time()
    session.execute(delete(Job).where(Job.kind == "download", Job.finished_at < now - KEPT_SECONDS))
    return sizes.keys() - set(_wanted(session, sizes, now))


def _wanted(session: Session, sizes: dict[str, int], now: float) -> Iterator[str]:
    """The newest that fit within the limit."""
    room = limits.DOWNLOAD_BYTES
    for job in session.scalars(_all().where(Job.state.in_((*jobs.OPEN, "done")))):
        key = Order.of(job).key
        if sizes.get(key, 0) <= room or (job.finished_at or now) > now - FRESH_SECONDS:
            room = max(0, room - sizes.get(key, 0))
            yield key


def _all() -> Select[Job]:
    return select(Job).filter_by(kind="download").order_by(Job.id.desc())


def _path(folder: DataFolder, job: Job) -> Path:
    return folder.path("downloads", Order.of(job).key)
