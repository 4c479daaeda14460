from typing import Annotated

from fastapi import APIRouter
from pydantic import BaseModel, Field

from celltally import limits
from celltally.services import labels, queue
from celltally.web.access import AsLabeller, SignedIn, Site
from celltally.web.api.bodies import CellId

router = APIRouter()


class QueueRequest(BaseModel):
    size: int = Field(25, ge=1, le=limits.QUEUE_BATCH)
    release: bool = Field(False, description="First give back the cells that you hold.")
    any_cell: bool = Field(False, description="If too few are doubtful, add cells at random.")


class Batch(BaseModel):
    cells: list[queue.Offer]


class GivenLabel(BaseModel):
    cell: CellId
    stage: str | None = Field(description="A stage's name; null means \"can't tell\".")


class GivenLabels(BaseModel):
    labels: Annotated[list[GivenLabel], Field(max_length=limits.LABELS_PER_CALL)]
    more: bool = Field(False, description="The batch goes on: hold the retrain for a moment.")
    recheck: bool = Field(False, description="A second look at labels that the model doubts.")


class CellIds(BaseModel):
    cells: Annotated[list[CellId], Field(max_length=limits.LABELS_PER_CALL)]


class Saved(BaseModel):
    changed: int


@router.post("/queue")
def take_cells(
    project: AsLabeller, site: Site, user: SignedIn, body: QueueRequest | None = None
) -> Batch:
    """The next cells to label. They are yours for 15 minutes, and go to nobody else."""
    body = body or QueueRequest()
    with site.database.write() as session:
        if body.release:
            queue.release(session, project, user)
        cells = queue.lease(session, project, user, body.size, body.any_cell)
    if len(cells) < body.size:
        with site.database.read() as session:
            more = queue.reserves(session, site.folder, project, user, body.any_cell)
        with site.database.write() as session:
            queue.extend(session, project, more)
            cells += queue.lease(session, project, user, body.size - len(cells), body.any_cell)
    return Batch(cells=cells)


@router.post("/labels")
def save_labels(body: GivenLabels, project: AsLabeller, site: Site, user: SignedIn) -> Saved:
    """Saves all or none, and queues a retrain. Sending the same labels again changes nothing."""
    answers = {label.cell: label.stage for label in body.labels}
    with site.database.write() as session:
        reason = "recheck" if body.recheck else "chosen"
        return Saved(
            changed=labels.record(session, project, user, answers, more=body.more, reason=reason)
        )


@router.post("/labels/clear")
def clear_labels(body: CellIds, project: AsLabeller, site: Site, user: SignedIn) -> Saved:
    """Take back your own labels of these cells."""
    with site.database.write() as session:
        return Saved(changed=labels.clear(session, project, user, body.cells))
