from typing import Annotated

from fastapi import APIRouter, Depends, Query

from celltally.services import findings
from celltally.services.gallery import Filter, Gallery
from celltally.web.access import LARGEST_ID, AsViewer, Reader, Site
from celltally.web.api.bodies import Answer
from celltally.web.api.images import CellAnswer

router = APIRouter()


class FoundCell(CellAnswer):
    image_id: int


class FoundCells(Answer):
    total: int
    cells: list[FoundCell]


@router.get("/findings")
def get_findings(project: AsViewer, session: Reader, site: Site) -> findings.Findings:
    """For each stage: every treatment against its control, the dose curves and Z′."""
    return findings.findings(session, site.folder, project)


@router.get("/cells")
def find_cells(
    project: AsViewer,
    session: Reader,
    site: Site,
    wanted: Annotated[Filter, Depends()],
    offset: Annotated[int, Query(ge=0, le=LARGEST_ID // 2)] = 0,
    limit: Annotated[int, Query(ge=1, le=1_000)] = 100,
) -> FoundCells:
    """The cells behind a count. Name the stage and the groups as `/counts` does."""
    gallery = Gallery(session, site.folder, project, wanted)
    return FoundCells.model_validate(
        {"total": gallery.total, "cells": gallery.cells(offset, limit)}
    )
