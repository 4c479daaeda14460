"""A project's images, with their cells and outlines."""

from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import PlainSerializer

from celltally.imaging.tracing import Ring
from celltally.services import blinding, images, labels, polygons
from celltally.services.cells import CellReader
from celltally.web.access import LARGEST_ID, AsViewer, Reader, RowId, SignedIn, Site
from celltally.web.api.bodies import Answer
from celltally.web.api.labelling import GivenLabel

router = APIRouter()


class ImageAnswer(Answer):
    id: int
    name: str
    width: int
    height: int
    channels: list[str]
    dtype: str
    pixel_size_um: float | None
    cell_count: int


class ImageList(Answer):
    images: list[ImageAnswer]


class CellAnswer(Answer):
    id: int
    number: int
    x: float
    y: float
    on_border: bool
    stage: str | None
    source: str
    confidence: float | None


class CellList(Answer):
    total: int
    cells: list[CellAnswer]


def _flat(rings: list[Ring]) -> list[list[float]]:
    return [ring.ravel().tolist() for ring in rings]


# They stay arrays until they are written: a large field has a million numbers.
Rings = Annotated[list[Any], PlainSerializer(_flat)]


class OutlinedCell(CellAnswer):
    outline: Rings
    nucleus: Rings


class PolygonList(Answer):
    cells: list[OutlinedCell]
    answers: list[GivenLabel]  # the caller's own


@router.get("/images")
def list_images(
    project: AsViewer,
    session: Reader,
    offset: Annotated[int, Query(ge=0, le=LARGEST_ID)] = 0,
    limit: Annotated[int, Query(ge=1, le=10_000)] = 1_000,
) -> ImageList:
    return ImageList.model_validate({"images": images.list_images(session, project, offset, limit)})


@router.get("/images/{image_id}/cells")
def list_cells(
    image_id: RowId,
    project: AsViewer,
    session: Reader,
    site: Site,
    offset: Annotated[int, Query(ge=0, le=LARGEST_ID)] = 0,
    limit: Annotated[int, Query(ge=1, le=10_000)] = 5_000,
) -> CellList:
    """A page of the image's cells. `total` is how many it has in all."""
    image = images.get_image(session, project, image_id)
    cells = CellReader(session, site.folder, project).page(image, offset, limit)
    return CellList.model_validate({"total": image.cell_count, "cells": cells})


@router.get("/images/{image_id}/polygons")
def list_polygons(
    image_id: RowId, project: AsViewer, session: Reader, site: Site, user: SignedIn
) -> PolygonList:
    """The cells with outlines for drawing: rings of `x, y, x, y, ...`, between the pixels.
    `nucleus` is empty where there is none, or where it fills the cell. A cell that you hold as
    an audit or a second opinion has the source `hidden`, and no stage."""
    image = images.get_image(session, project, image_id)
    blind = blinding.held_blind(session, project, user)
    cells = list(polygons.outlined_cells(session, site.folder, project, image, blind))
    own = labels.answers_of(session, user, [cell["id"] for cell in cells])
    answers = [GivenLabel(cell=cell, stage=stage) for cell, stage in own.items()]
    return PolygonList.model_validate({"cells": cells, "answers": answers})
