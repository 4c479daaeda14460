"""The REST API."""

from fastapi import APIRouter

from celltally.web.api import (
    estimates,
    exports,
    findings,
    images,
    imports,
    jobs,
    labelling,
    models,
    outlines,
    plates,
    projects,
    quality,
    results,
    snapshots,
    stages,
)
from celltally.web.api.bodies import Failure

router = APIRouter(prefix="/api/v1", responses={"4XX": {"model": Failure}})


@router.get("/health", tags=["server"])
async def health() -> dict[str, str]:
    """Needs no token."""
    return {"status": "ok"}


router.include_router(projects.router, prefix="/projects", tags=["projects"])
for part in (
    stages,
    imports,
    images,
    plates,
    quality,
    outlines,
    labelling,
    models,
    estimates,
    findings,
    results,
    exports,
    snapshots,
    jobs,
):
    router.include_router(
        part.router, prefix="/projects/{name}", tags=[part.__name__.rpartition(".")[2]]
    )
