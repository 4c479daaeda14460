"""The pages that people see."""

from fastapi import APIRouter

from celltally.web.pages import (
    accounts,
    administration,
    agreement,
    counts,
    deleting,
    exports,
    gallery,
    guide,
    history,
    images,
    jobs,
    links,
    model,
    outlines,
    plate,
    projects,
    queue,
    rechecking,
    reviews,
    server,
    settings,
    stages,
    subclasses,
    team,
    tokens,
)
from celltally.web.pages.rendering import error_page

__all__ = ["error_page", "router"]

router = APIRouter(include_in_schema=False)
for module in (accounts, links, tokens, administration, server):
    router.include_router(module.router)
router.include_router(projects.router)
router.include_router(deleting.router)
for module in (
    guide,
    images,
    plate,
    outlines,
    reviews,
    stages,
    subclasses,
    agreement,
    history,
    queue,
    model,
    rechecking,
    counts,
    gallery,
    exports,
    jobs,
    team,
    settings,
):
    router.include_router(module.router, prefix="/projects/{name}")
