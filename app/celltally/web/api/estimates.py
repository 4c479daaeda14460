"""Audits, and how many more a precision would take."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from celltally.services import audits, estimates
from celltally.web.access import AsManager, AsViewer, Reader, Site
from celltally.web.api.bodies import Time

router = APIRouter()


class AuditRequest(BaseModel):
    count: int = Field(ge=0, le=estimates.PLANS[-1], description="It replaces an earlier request.")


@router.get("/precision")
def precision(
    project: AsViewer,
    session: Reader,
    site: Site,
    half_width: Annotated[float, Query(gt=0, le=0.5)] = 0.03,
    time: Time = None,
) -> estimates.Precision:
    """About how many more audits would bring each of the project's shares within ± this."""
    return estimates.precision(session, site.folder, project, half_width, time)


@router.post("/audits", status_code=204)
def ask_for_audits(body: AuditRequest, project: AsManager, site: Site) -> None:
    """The queue hands out so many audit cells before any others."""
    with site.database.write() as session:
        audits.ask(session, project, body.count)
