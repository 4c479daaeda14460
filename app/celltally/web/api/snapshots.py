"""Taking, listing and deleting snapshots."""

from fastapi import APIRouter
from pydantic import BaseModel
from sqlalchemy.orm import Session

from celltally.db.tables import Snapshot
from celltally.services import snapshots
from celltally.web.access import AsManager, AsViewer, Reader, RowId, Site
from celltally.web.api.bodies import Answer, WhenSeveral
from celltally.web.api.jobs import JobAnswer

router = APIRouter()


class NewSnapshot(BaseModel):
    name: str
    time: int | None = None


class SnapshotAnswer(Answer):
    id: int
    name: str
    job: JobAnswer | None  # until it is finished
    taken_at: float | None
    model_version: int | None = None
    cells: int | None = None
    labels: int | None = None
    stages: list[str] | None = None
    time_point: WhenSeveral = None


class SnapshotList(Answer):
    snapshots: list[SnapshotAnswer]


@router.get("/snapshots")
def list_snapshots(project: AsViewer, session: Reader) -> SnapshotList:
    listed = snapshots.list_snapshots(session, project)
    return SnapshotList(snapshots=[answer(session, snapshot) for snapshot in listed])


@router.post("/snapshots", status_code=202)
def take_snapshot(body: NewSnapshot, project: AsManager, site: Site) -> SnapshotAnswer:
    """It holds the moment at which its job starts, and is ready when `job` is null."""
    with site.database.write() as session:
        return answer(session, snapshots.ask(session, project, body.name, body.time))


@router.delete("/snapshots/{snapshot_id}", status_code=204)
def delete_snapshot(snapshot_id: RowId, project: AsManager, site: Site) -> None:
    with site.database.write() as session:
        snapshots.remove(session, project, snapshot_id)


def answer(session: Session, snapshot: Snapshot) -> SnapshotAnswer:
    facts = {"id": snapshot.id, "name": snapshot.name, "taken_at": snapshot.taken_at}
    job = snapshots.unfinished_job(session, snapshot)
    return SnapshotAnswer.model_validate({**snapshot.contents, **facts, "job": job})
