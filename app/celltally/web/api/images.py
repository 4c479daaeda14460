from typing import Annotated

from fastapi import APIRouter, Query, Response

from celltally.services import images, pictures, polygons
from celltally.services.cells import CellReader
from celltally.web.access import LARGEST_ID, AsViewer, Reader, RowId, Site
from celltally.web.api.bodies import Answer

router = APIRouter()


class PngResponse(Response):
    media_type = "image/png"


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
    cells: list[CellAnswer]


class OutlinedCell(CellAnswer):
    outline: list[list[float]]
    nucleus: list[list[float]]


class PolygonList(Answer):
    cells: list[OutlinedCell]


@router.get("/images")
def list_images(
    project: AsViewer,
    session: Reader,
    offset: Annotated[int, Query(ge=0, le=LARGEST_ID)] = 0,
    limit: Annotated[int, Query(ge=1, le=10_000)] = 1_000,
) -> ImageList:
    return ImageList.model_validate({"images": images.list_images(session, project, offset, limit)})


@router.get("/images/{image_id}/cells")
def list_cells(image_id: RowId, project: AsViewer, session: Reader, site: Site) -> CellList:
    image = images.get_image(session, project, image_id)
    cells = CellReader(session, site.folder, project).of_image(image)
    return CellList.model_validate({"cells": cells})


@router.get("/images/{image_id}/polygons")
def list_polygons(image_id: RowId, project: AsViewer, session: Reader, site: Site) -> PolygonList:
    """The cells with outlines for drawing: rings of `x, y, x, y, ...`, between the pixels.
    `nucleus` is empty where there is none, or where it fills the cell."""
    image = images.get_image(session, project, image_id)
    cells = polygons.outlined_cells(session, site.folder, project, image)
    return PolygonList.model_validate({"cells": list(cells)})


@router.get("/images/{image_id}/picture.png", response_class=PngResponse)
def field_picture(
    image_id: RowId,
    project: AsViewer,
    session: Reader,
    site: Site,
    size: Annotated[int, Query(ge=16, le=4_096, description="The longer side.")] = 1_024,
    outlines: bool = True,
) -> Response:
    return PngResponse(pictures.field_png(session, site.folder, project, image_id, size, outlines))


@router.get("/cells/{cell_id}/crop.png", response_class=PngResponse)
def crop(
    cell_id: RowId, project: AsViewer, session: Reader, site: Site, outline: bool = True
) -> Response:
    """The picture that the labeller sees."""
    return PngResponse(pictures.crop_png(session, site.folder, project, cell_id, outline))
