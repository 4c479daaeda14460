"""Labelled cells of each stage, for a labeller to compare with."""

from fastapi import APIRouter
from pydantic import BaseModel

from celltally.services import exemplars
from celltally.web.access import AsViewer, Reader, SignedIn, Site

router = APIRouter()


class Examples(BaseModel):
    stages: list[exemplars.Exemplars]


@router.get("/examples")
def list_examples(project: AsViewer, session: Reader, site: Site, user: SignedIn) -> Examples:
    """Clear, labelled cells of each stage. None is a cell that you may be asked about."""
    return Examples(stages=exemplars.of_stages(session, site.folder, project, user))
