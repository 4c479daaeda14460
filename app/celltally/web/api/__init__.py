"""The REST API."""

from fastapi import APIRouter, HTTPException

from celltally.services.health import ailment
from celltally.web.access import Reader, Site
from celltally.web.api import (
    agreement,
    deleting,
    downloads,
    estimates,
    exemplars,
    exports,
    findings,
    images,
    imports,
    jobs,
    labelling,
    me,
    models,
    outlines,
    people,
    pictures,
    plates,
    projects,
    quality,
    results,
    snapshots,
    stages,
    team,
    uploads,
)
from celltally.web.api.bodies import Failure

router = APIRouter(prefix="/api/v1", responses={"4XX": {"model": Failure}})


@router.get("/health", tags=["server"], responses={503: {"model": Failure}})
def health(session: Reader, site: Site) -> dict[str, str]:
    """Whether the database answers, and the data folder is there and has room. Needs no token."""
    if found := ailment(session, site.folder):
        raise HTTPException(503, found)
    return {"status": "ok"}


# Routes are tried in order, and labels and crops are asked for most.
router.include_router(labelling.router, prefix="/projects/{name}", tags=["labelling"])
router.include_router(me.router, tags=["your account"])
router.include_router(people.router, tags=["accounts"])
router.include_router(projects.router, prefix="/projects", tags=["projects"])
router.include_router(deleting.router, tags=["deleting"])
for part in (
    pictures,
    stages,
    imports,
    uploads,
    images,
    plates,
    quality,
    outlines,
    exemplars,
    agreement,
    models,
    estimates,
    findings,
    results,
    exports,
    downloads,
    snapshots,
    jobs,
    team,
):
    router.include_router(
        part.router, prefix="/projects/{name}", tags=[part.__name__.rpartition(".")[2]]
    )
