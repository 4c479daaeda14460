"""Job rows as workers use them: claimed, renewed and ended.

A claim lapses unless it is renewed, so the job of a worker that died is taken up by another.
"""

import time
import uuid
from collections.abc import Collection

from sqlalchemy import Exists, Select, bindparam, exists, select, update
from sqlalchemy.orm import Session, aliased

from celltally.db.tables import Job, Project
from celltally.services.jobs import OPEN

CLAIM_SECONDS = 6
MOST_FAILURES = 3
DIED = "The worker process died. The computer may have run out of memory."
# Their work is done in the worker's own process, so one could end a server at each of its starts.
IN_THE_WORKER = ("snapshot", "download")
# The lanes that may have a job to claim.
STIRRING = (
    select(Job.lane)
    .distinct()
    .where(
        ((Job.state == "waiting") & (Job.not_before <= bindparam("now")))
        | ((Job.state == "running") & (Job.claimed_until < bindparam("now")))
    )
)


def claimable(lane: str, project_id: int | None) -> Select[Job]:
    """The next job whose project has nothing running in this lane."""
    now, other = time.time(), aliased(Job)
    lane_is_busy = exists().where(
        other.project_id == Job.project_id, other.lane == lane, other.state == "running"
    )
    ready = (Job.state == "waiting") & (Job.not_before <= now)
    if lane != "download":  # those change nothing, so several may run
        ready &= ~lane_is_busy
    if lane == "snapshot":
        ready &= ~_numbers_change()
    abandoned = (Job.state == "running") & (Job.claimed_until < now)
    deleted = exists().where(Project.id == Job.project_id, Project.deleted_at.is_not(None))
    query = select(Job).where(Job.lane == lane, ready | abandoned, ~deleted)
    query = query.order_by(Job.id).limit(1)
    return query if project_id is None else query.where(Job.project_id == project_id)


def _numbers_change() -> Exists:
    """Whether work that was asked for before the job is unfinished: import, train, then score.

    Later work is not waited for, or people who go on labelling would hold it up for ever.
    """
    first, second, open_ = aliased(Job), aliased(Job), aliased(Job)
    earlier = (first.project_id == Job.project_id) & (first.id < Job.id)
    seconds = select(first.next_id).where(earlier).correlate(Job)
    thirds = select(second.next_id).where(second.id.in_(seconds))
    return exists().where(
        open_.project_id == Job.project_id,
        open_.state.in_(OPEN),
        open_.lane.in_(("images", "train", "score")),
        (open_.id < Job.id) | open_.id.in_(seconds) | open_.id.in_(thirds),
    )


def claim(session: Session, lane: str, project_id: int | None) -> Job | None:
    job = session.scalar(claimable(lane, project_id))
    if job and job.state == "running" and lane in IN_THE_WORKER:
        job.failures += 1
        if job.failures >= MOST_FAILURES:
            end(job, "failed", DIED)
            return None
    if job:
        job.state, job.claim = "running", uuid.uuid4().hex
        job.claimed_until = time.time() + CLAIM_SECONDS
    return job


def renew(session: Session, claims: Collection[str]) -> set[str | None]:
    """Returns the claims that still hold."""
    ours = update(Job).where(Job.state == "running", Job.claim.in_(list(claims)))
    renewal = ours.values(claimed_until=time.time() + CLAIM_SECONDS)
    return set(session.scalars(renewal.returning(Job.claim)))


def end(job: Job, state: str, error: str | None = None) -> None:
    job.state, job.error, job.claim, job.finished_at = state, error, None, time.time()


def give_back(job: Job) -> None:
    """Stopping a worker is no failure of its job."""
    job.state, job.claim = "waiting", None


def postpone(job: Job, error: str) -> None:
    """A full disk or a lost database is no failure of the job either."""
    give_back(job)
    job.error, job.not_before = error, time.time() + CLAIM_SECONDS


def fail(job: Job, error: str) -> None:
    job.failures += 1
    if job.failures >= MOST_FAILURES:
        end(job, "failed", error)
    else:
        give_back(job)
        job.error, job.not_before = error, time.time() + job.failures
