"""Jobs as people see them: queued, watched, cancelled and tried again."""

import time
from collections.abc import Sequence
from typing import Literal

from sqlalchemy import Row, bindparam, case, func, select
from sqlalchemy.orm import Session

from celltally.db.tables import Job, Project
from celltally.errors import ConflictError
from celltally.services.lookup import owned

Kind = Literal[
    "import", "segment", "train", "score", "describe", "compare", "sketch", "snapshot", "download"
]
# A project runs one job at a time in each lane, so an import never holds up a retrain.
LANES: dict[Kind, str] = {
    "import": "images",
    "segment": "images",
    "train": "train",
    "score": "score",
    "describe": "describe",
    "compare": "describe",
    "sketch": "sketch",
    "snapshot": "snapshot",
    "download": "download",
}
OPEN = ("waiting", "running")
# A download is one person's, and changes nothing that anyone could be waiting for.
_SHARED = Job.kind != "download"
_WAITING = select(Job).filter_by(
    state="waiting", project_id=bindparam("project"), kind=bindparam("kind")
)


def enqueue(
    session: Session, project: Project, kind: Kind, import_id: int | None = None, delay: float = 0
) -> Job:
    """A job that is still waiting will see the same data, so it serves this request too.

    Not so a snapshot's, which waits only for the work that was asked for before it, nor
    a download's.
    """
    start = time.time() + delay
    waiting = session.scalars(_WAITING, {"project": project.id, "kind": kind}).all()
    job = next((each for each in waiting if each.import_id == import_id), None)
    if job is None or kind in ("snapshot", "download"):
        job = Job(
            project_id=project.id,
            kind=kind,
            import_id=import_id,
            lane=LANES[kind],
            not_before=start,
        )
        session.add(job)
    elif start < job.not_before:
        job.not_before = start
    session.flush()
    return job


def count_open(session: Session, project: Project) -> int:
    query = select(func.count()).where(Job.project_id == project.id, Job.state.in_(OPEN), _SHARED)
    return session.scalar(query) or 0


def any_open(session: Session, project: Project, *kinds: Kind, but: Job) -> bool:
    others = select(Job.id).where(Job.project_id == project.id, Job.id != but.id)
    return session.scalar(others.where(Job.kind.in_(kinds), Job.state.in_(OPEN))) is not None


def is_due(session: Session, project: Project, kind: Kind) -> bool:
    """Whether such a job waits for nothing but its turn."""
    waiting = session.scalars(_WAITING, {"project": project.id, "kind": kind})
    return any(job.not_before <= time.time() for job in waiting)


def list_jobs(session: Session, project: Project, limit: int = 50) -> Sequence[Job]:
    """Those that are waiting or running first, then the newest."""
    query = select(Job).filter_by(project_id=project.id).where(_SHARED).limit(limit)
    return session.scalars(query.order_by(Job.state.in_(OPEN).desc(), Job.id.desc())).all()


def list_all_jobs(session: Session, limit: int = 100) -> Sequence[Row[Job, Project]]:
    """Of every project: running ones first, then waiting ones, then the newest."""
    urgency = case({"running": 0, "waiting": 1}, value=Job.state, else_=2)
    query = select(Job, Project).join(Project, Project.id == Job.project_id)
    query = query.where(Project.deleted_at.is_(None)).order_by(urgency, Job.id.desc())
    return session.execute(query.limit(limit)).all()


def get_job(session: Session, project: Project, job_id: int) -> Job:
    return owned(session, project, Job, job_id)


def cancel(session: Session, project: Project, job_id: int) -> Job:
    """What the job has finished stays; it saves nothing more."""
    job = get_job(session, project, job_id)
    if job.state not in OPEN:
        raise ConflictError("This job has already ended.")
    if job.lane == "images" and job.step and project.model_id and not project.deleted_at:
        enqueue(session, project, "score")  # or the cells that it found would have no stage
    job.state, job.claim, job.finished_at = "cancelled", None, time.time()
    return job


def retry(session: Session, project: Project, job_id: int) -> Job:
    """The job goes on from where it stopped."""
    job = get_job(session, project, job_id)
    if job.state not in ("failed", "cancelled"):
        raise ConflictError("Only a job that failed or was cancelled can be tried again.")
    job.state, job.failures, job.not_before = "waiting", 0, 0.0
    job.error = job.finished_at = None
    return job
