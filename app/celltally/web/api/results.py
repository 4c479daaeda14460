from fastapi import APIRouter
from pydantic import BaseModel

from celltally.services import counts
from celltally.web.access import AsViewer, Reader, Site

router = APIRouter()


class CountRows(BaseModel):
    rows: list[counts.CountRow]


@router.get("/counts")
def get_counts(
    project: AsViewer, session: Reader, site: Site, by: counts.By = "project"
) -> CountRows:
    """A row for every group and stage, zeros included."""
    return CountRows(rows=list(counts.count(session, site.folder, project, by).rows()))
