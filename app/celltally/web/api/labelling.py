"""The queue, labels and notes, and a cell's history."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from celltally import limits
from celltally.db.tables import User
from celltally.errors import NotSignedInError
from celltally.services import history, labels, leases, queue, reserves
from celltally.web.access import AsLabeller, AsViewer, Labelling, Reader, RowId, SignedIn, Site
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


class Change(BaseModel):
    seen: int | None = Field(
        None, description="An earlier answer's `latest`, or 0: so that a late copy undoes nothing."
    )
    user_id: int | None = Field(None, description="Who made the change: nobody else may save it.")


class GivenLabels(Change):
    labels: Annotated[list[GivenLabel], Field(max_length=limits.LABELS_PER_CALL)]
    more: bool = Field(False, description="The batch goes on: hold the retrain for a moment.")
    where: Literal["queue", "gallery", "field", "recheck", "undo"] = Field(
        "queue", description="Anywhere but in the queue, the model's opinion was in view."
    )


class CellIds(Change):
    cells: Annotated[list[CellId], Field(max_length=limits.LABELS_PER_CALL)]


class Saved(BaseModel):
    changed: int
    stale: bool = Field(False, description="You changed a cell after `seen`. Nothing was saved.")
    latest: int | None = Field(None, description="If `seen` was given: its next value.")


class Replaced(Saved):
    before: list[GivenLabel] = Field(description="Your earlier answers, where there were any.")


class Note(Change):
    cell: CellId
    text: str = Field(max_length=limits.NOTE_LENGTH, description="Empty removes yours.")


def _answer(body: BaseModel) -> Response:
    """FastAPI would check it once more, in another thread."""
    return Response(body.model_dump_json(exclude_defaults=True), media_type="application/json")


def _is_stale(session: Session, user: User, change: Change, cells: Sequence[int]) -> bool:
    if change.user_id not in (None, user.id):  # a tab of the last person at a shared computer
        raise NotSignedInError("Someone else is signed in. Sign in again to save your labels.")
    return change.seen is not None and history.changed_since(session, user, cells, change.seen)


def _saved(session: Session, change: Change, saved: Saved) -> Response:
    if change.seen is not None:
        saved.latest = history.latest(session)
    return _answer(saved)


@router.post("/queue", response_model=Batch)
def take_cells(labelling: Labelling, body: QueueRequest | None = None) -> Response:
    """The next cells to label. They are yours for 15 minutes, and go to nobody else."""
    site, project, user = labelling
    body = body or QueueRequest()
    lease = partial(queue.lease, project=project, user=user, any_cell=body.any_cell)
    with site.database.write(durable=False) as session:
        if body.release:
            leases.release(session, project, user)
        cells = lease(session, size=body.size)
    if len(cells) < body.size:
        with site.database.read() as session:
            more = reserves.find(session, site.folder, project, user, body.any_cell)
        with site.database.write(durable=False) as session:
            # Someone else may have refilled the list meanwhile.
            cells += lease(session, size=body.size - len(cells))
            if len(cells) < body.size:
                queue.extend(session, project, more)
                cells += lease(session, size=body.size - len(cells))
    return _answer(Batch(cells=cells))


@router.post("/queue/renew", status_code=204)
def renew_leases(project: AsLabeller, site: Site, user: SignedIn) -> None:
    """Keep the cells that you hold for another 15 minutes."""
    with site.database.write() as session:
        leases.renew(session, project, user)


@router.post("/labels", response_model=Replaced)
def save_labels(body: GivenLabels, labelling: Labelling) -> Response:
    """Saves all or none, and queues a retrain. Sending the same labels again changes nothing."""
    site, project, user = labelling
    answers = {label.cell: label.stage for label in body.labels}
    reason, predicted = "chosen" if body.where == "queue" else body.where, None
    if body.where in ("gallery", "field"):
        with site.database.read() as session:
            predicted = history.predictions_of(session, site.folder, project, list(answers))
    with site.database.write() as session:
        if _is_stale(session, user, body, list(answers)):
            return _saved(session, body, Replaced(changed=0, before=[], stale=True))
        changed, before = labels.record(
            session, project, user, answers, more=body.more, reason=reason, predictions=predicted
        )
        earlier = [GivenLabel(cell=cell, stage=stage) for cell, stage in before.items()]
        return _saved(session, body, Replaced(changed=changed, before=earlier))


@router.post("/labels/clear", response_model=Saved)
def clear_labels(body: CellIds, project: AsLabeller, site: Site, user: SignedIn) -> Response:
    """Take back your own labels of these cells."""
    with site.database.write() as session:
        if _is_stale(session, user, body, body.cells):
            return _saved(session, body, Saved(changed=0, stale=True))
        changed = labels.clear(session, project, user, body.cells)
        return _saved(session, body, Saved(changed=changed))


@router.post("/notes", response_model=Saved)
def save_note(body: Note, project: AsLabeller, site: Site, user: SignedIn) -> Response:
    with site.database.write() as session:
        if _is_stale(session, user, body, [body.cell]):
            return _saved(session, body, Saved(changed=0, stale=True))
        changed = history.set_note(session, project, user, body.cell, body.text)
        return _saved(session, body, Saved(changed=changed))


@router.get("/cells/{cell_id}/history")
def cell_history(
    cell_id: RowId, project: AsViewer, session: Reader, user: SignedIn
) -> history.History:
    """Who said what of this cell, when, why it was shown, and what was suggested."""
    return history.of_cell(session, project, cell_id, user)
