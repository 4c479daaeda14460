"""Exports as jobs: ask for one, watch it, and fetch its file."""

from fastapi import APIRouter, Response
from fastapi.responses import FileResponse
from pydantic import BaseModel, Field

from celltally import limits
from celltally.db.tables import Job
from celltally.formats.exports.figure_files import Format
from celltally.services import downloads, jobs, snapshots
from celltally.services.counts import By
from celltally.services.downloads import Order
from celltally.services.exports import Export, What
from celltally.storage.folder import DataFolder, new_key
from celltally.web.access import AsViewer, Reader, RowId, SignedIn, Site
from celltally.web.api.bodies import Answer
from celltally.web.api.exports import attachment

router = APIRouter()


class NewDownload(BaseModel):
    what: What
    by: By = "project"
    stage: str | None = Field(None, max_length=limits.NAME_LENGTH)
    format: Format = "svg"
    time: int | None = None
    snapshot: str | None = Field(None, max_length=limits.NAME_LENGTH)


class DownloadAnswer(Answer):
    id: int
    file_name: str
    state: str  # waiting, running, done, failed, cancelled or expired
    done: int
    total: int  # 0 where it is not known
    error: str | None
    created_at: float


class DownloadList(Answer):
    downloads: list[DownloadAnswer]


@router.post("/downloads", status_code=202)
def prepare_download(
    body: NewDownload, project: AsViewer, user: SignedIn, reader: Reader, site: Site
) -> DownloadAnswer:
    """It holds the moment at which its job starts. Only you can see and fetch it."""
    export = Export(**body.model_dump(exclude={"snapshot"}))
    checked = snapshots.download(reader, site.folder, project, export, body.snapshot)
    order = Order(export, body.snapshot, user.id, checked.file_name, new_key())
    with site.database.write() as session:
        job = downloads.ask(session, project, order)
    site.bell.set()
    return _answer(site.folder, job)


@router.get("/downloads")
def list_downloads(project: AsViewer, user: SignedIn, session: Reader, site: Site) -> DownloadList:
    """Yours of the last day, newest first."""
    own = downloads.list_own(session, project, user)
    return DownloadList(downloads=[_answer(site.folder, job) for job in own])


@router.get("/downloads/{download_id}")
def get_download(
    download_id: RowId, project: AsViewer, user: SignedIn, session: Reader, site: Site
) -> DownloadAnswer:
    return _answer(site.folder, downloads.get_own(session, project, user, download_id))


@router.get("/downloads/{download_id}/file", response_class=FileResponse)
def fetch_download(
    download_id: RowId, project: AsViewer, user: SignedIn, session: Reader, site: Site
) -> Response:
    """Once its `state` is `done`."""
    job = downloads.get_own(session, project, user, download_id)
    path, headers = downloads.ready_file(site.folder, job), attachment(Order.of(job).file_name)
    return FileResponse(path, headers=headers, media_type="application/octet-stream")


@router.post("/downloads/{download_id}/cancel")
def cancel_download(
    download_id: RowId, project: AsViewer, user: SignedIn, site: Site
) -> DownloadAnswer:
    with site.database.write() as session:
        job = jobs.cancel(
            session, project, downloads.get_own(session, project, user, download_id).id
        )
    return _answer(site.folder, job)


def _answer(folder: DataFolder, job: Job) -> DownloadAnswer:
    facts = {"file_name": Order.of(job).file_name, "state": downloads.state(folder, job)}
    own = {name: getattr(job, name) for name in DownloadAnswer.model_fields.keys() - facts.keys()}
    return DownloadAnswer(**own, **facts)
