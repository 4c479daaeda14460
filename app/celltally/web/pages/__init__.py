"""The pages that people see."""

from fastapi import APIRouter

from celltally.web.pages import (
    accounts,
    counts,
    exports,
    gallery,
    images,
    jobs,
    model,
    outlines,
    plate,
    projects,
    queue,
    rechecking,
    reviews,
    settings,
    stages,
    subclasses,
)
from celltally.web.pages.rendering import error_page

__all__ = ["error_page", "router"]

router = APIRouter(include_in_schema=False)
router.include_router(accounts.router)
router.include_router(projects.router)
for module in (
    images,
    plate,
    outlines,
    reviews,
    stages,
    subclasses,
    queue,
    model,
    rechecking,
    counts,
    gallery,
    exports,
    jobs,
    settings,
):
    router.include_router(module.router, prefix="/projects/{name}")
