"""How well labellers agree, their conflicts, and setting a person's labels aside."""

from typing import Annotated

from fastapi import APIRouter
from pydantic import BaseModel, Field

from celltally import limits
from celltally.services import agreement, contributions
from celltally.web.access import AsManager, Reader, RowId, SignedIn, Site
from celltally.web.api.bodies import CellId
from celltally.web.api.labelling import Saved
from celltally.web.api.models import Page

router = APIRouter()


class SecondShare(BaseModel):
    second_share: float = Field(description="Of the labelled cells, from 0 to 1.")


class Conflicts(BaseModel):
    total: int
    conflicts: list[agreement.Conflict]


class Ruling(BaseModel):
    cell: CellId
    stage: str


class Rulings(BaseModel):
    labels: Annotated[list[Ruling], Field(max_length=limits.LABELS_PER_CALL)]


class Labellers(BaseModel):
    labellers: list[contributions.Contribution]


@router.get("/agreement")
def get_agreement(project: AsManager, session: Reader) -> agreement.Report:
    """Cohen's kappa and agreement by stage, on the cells that two people labelled blind."""
    return agreement.report(session, project)


@router.put("/agreement", status_code=204)
def set_second_share(body: SecondShare, project: AsManager, site: Site) -> None:
    """Have this share of the labelled cells shown to a second person, with no suggestion."""
    with site.database.write() as session:
        agreement.set_second_share(session, project, body.second_share)


@router.get("/conflicts")
def list_conflicts(project: AsManager, page: Page, session: Reader) -> Conflicts:
    found = agreement.conflicts(session, project)
    return Conflicts(total=len(found), conflicts=found[page])


@router.post("/conflicts")
def settle_conflicts(project: AsManager, body: Rulings, site: Site, user: SignedIn) -> Saved:
    """Your label stands, and the others' votes are kept."""
    with site.database.write() as session:
        answers = {label.cell: label.stage for label in body.labels}
        return Saved(changed=agreement.settle(session, project, user, answers))


@router.get("/labellers")
def list_labellers(project: AsManager, session: Reader) -> Labellers:
    return Labellers(labellers=contributions.list_contributions(session, project))


@router.post("/labellers/{user_id}/withdraw")
def withdraw_labels(user_id: RowId, project: AsManager, site: Site, user: SignedIn) -> Saved:
    """Set all of this person's labels aside, and learn again without them."""
    with site.database.write() as session:
        return Saved(changed=contributions.withdraw(session, project, user, user_id))


@router.post("/labellers/{user_id}/restore")
def restore_labels(user_id: RowId, project: AsManager, site: Site, user: SignedIn) -> Saved:
    with site.database.write() as session:
        return Saved(changed=contributions.restore(session, project, user, user_id))
