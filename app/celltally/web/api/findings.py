"""What the experiment shows, and the cells that match a filter."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query

from celltally.services import findings
from celltally.services.census import census
from celltally.services.gallery import Filter, Gallery
from celltally.web.access import LARGEST_ID, AsViewer, Reader, Site
from celltally.web.api.bodies import Answer, Time, WhenSeveral
from celltally.web.api.images import CellAnswer

router = APIRouter()


class FindingsAnswer(Answer):
    stages: list[findings.StageFindings]
    reason: str | None
    time_point: WhenSeveral = None


class FoundCell(CellAnswer):
    image_id: int


class FoundCells(Answer):
    total: int
    unsearched: int  # with `like` or `new`: cells that the worker has yet to prepare
    cells: list[FoundCell]


@router.get("/findings")
def get_findings(
    project: AsViewer, session: Reader, site: Site, time: Time = None
) -> FindingsAnswer:
    """For each stage: every treatment against its control, the dose curves and Z′."""
    source = session, site.folder, project, time
    found, point = findings.findings(*source), census(*source).time_point
    return FindingsAnswer(**vars(found), time_point=point.time_point if point else None)


@router.get("/cells")
def find_cells(
    project: AsViewer,
    session: Reader,
    site: Site,
    wanted: Annotated[Filter, Depends()],
    offset: Annotated[int, Query(ge=0, le=LARGEST_ID // 2)] = 0,
    limit: Annotated[int, Query(ge=1, le=1_000)] = 100,
) -> FoundCells:
    """The cells behind a count. Name the stage and the groups as `/counts` does.

    `like` gives the cells that look most like that cell; `new`, cells unlike any labelled one.
    """
    gallery = Gallery(session, site.folder, project, wanted)
    cells = gallery.cells(offset, limit)
    return FoundCells.model_validate(
        {"total": gallery.total, "unsearched": gallery.unsearched, "cells": cells}
    )
