"""Watching, cancelling and retrying jobs, and asking for a retrain."""

from fastapi import APIRouter

from celltally.services import jobs
from celltally.web.access import AsManager, AsViewer, Reader, RowId, Site
from celltally.web.api.bodies import Answer

router = APIRouter()


class JobAnswer(Answer):
    id: int
    kind: str
    state: str
    step: str
    done: int
    total: int
    error: str | None


class JobList(Answer):
    jobs: list[JobAnswer]


@router.get("/jobs")
def list_jobs(project: AsViewer, session: Reader) -> JobList:
    return JobList.model_validate({"jobs": jobs.list_jobs(session, project)})


@router.post("/jobs/{job_id}/cancel")
def cancel_job(job_id: RowId, project: AsManager, site: Site) -> JobAnswer:
    with site.database.write() as session:
        return JobAnswer.model_validate(jobs.cancel(session, project, job_id))


@router.post("/jobs/{job_id}/retry")
def retry_job(job_id: RowId, project: AsManager, site: Site) -> JobAnswer:
    with site.database.write() as session:
        return JobAnswer.model_validate(jobs.retry(session, project, job_id))


@router.post("/train", status_code=202)
def train(project: AsManager, site: Site) -> JobAnswer:
    """Retrain now. Labels do this by themselves."""
    with site.database.write() as session:
        return JobAnswer.model_validate(jobs.enqueue(session, project, "train"))
