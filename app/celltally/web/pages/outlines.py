"""Trying segmentation settings on a few fields. Its script previews and applies them."""

import math

from fastapi import APIRouter, Response

from celltally.services import jobs, segmentation
from celltally.web.access import AsViewer, Reader
from celltally.web.api.outlines import OutlineSettings
from celltally.web.pages.rendering import Visit

router = APIRouter()
FIELDS, CROPS = 4, 18  # shown at once
ROUNDS = 8  # how many different choices of them there are


@router.get("/outlines")
def show_outlines(project: AsViewer, visit: Visit, session: Reader) -> Response:
    varied = segmentation.varied_images(session, project, CROPS * ROUNDS)
    crops = all(image.one_cell for image in varied)
    if not crops:
        varied = segmentation.varied_images(session, project, FIELDS * ROUNDS)
    rounds = math.ceil(len(varied) / (CROPS if crops else FIELDS))
    return visit.render(
        "outlines",
        project,
        settings=OutlineSettings.of(segmentation.choices(project)).model_dump(),
        status=segmentation.status(session, project),
        job=next((job for job in jobs.list_jobs(session, project) if job.kind == "segment"), None),
        rounds=[varied[start::rounds] for start in range(rounds)],
        crops=crops,
    )
