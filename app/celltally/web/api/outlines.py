"""Segmentation settings, corrections by hand, and labels that lost their outline."""

from dataclasses import asdict
from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field

from celltally.compute import correcting, previewing
from celltally.compute.outlining import Ruler
from celltally.db.tables import ImageSet
from celltally.errors import ConflictError
from celltally.imaging.segmentation.choices import LARGEST_SIZE, SMALLEST_SIZE, Choices, Method
from celltally.services import images, jobs, labels, outlines, pictures, reviews, segmentation
from celltally.web.access import (
    LARGEST_ID,
    AsLabeller,
    AsManager,
    AsViewer,
    Reader,
    RowId,
    SignedIn,
    Site,
)
from celltally.web.api.bodies import CellId
from celltally.web.api.pictures import PngResponse

router = APIRouter()
Coordinate = Annotated[float, Field(ge=-1e6, le=1e6)]


class OutlineSettings(BaseModel):
    method: Method = "auto"
    nucleus_channel: int | None = Field(None, ge=1, description="From 1; null finds it.")
    size: float = Field(1, ge=SMALLEST_SIZE, le=LARGEST_SIZE, description="Times the estimate.")
    sensitivity: float = Field(0, ge=-1, le=1)
    splitting: float = Field(0, ge=-1, le=1)

    @classmethod
    def of(cls, choices: Choices) -> "OutlineSettings":
        index = choices.nucleus_channel
        return cls(**asdict(choices) | {"nucleus_channel": None if index is None else index + 1})

    def choices(self) -> Choices:
        index = None if self.nucleus_channel is None else self.nucleus_channel - 1
        return Choices(self.method, index, self.size, self.sensitivity, self.splitting)


class NewSettings(OutlineSettings, extra="forbid"):
    replace_edited: bool = Field(False, description="Also redo the images corrected by hand.")


class OutlinesAnswer(BaseModel):
    settings: OutlineSettings
    status: segmentation.Status


class Correction(BaseModel):
    action: correcting.Action
    cells: Annotated[list[CellId], Field(max_length=100)] = []
    points: Annotated[list[tuple[Coordinate, Coordinate]], Field(max_length=10_000)] = []


class ReviewList(BaseModel):
    total: int
    reviews: list[reviews.Review]


class Heirs(BaseModel):
    cells: Annotated[list[CellId], Field(max_length=100)]


@router.get("/outlines")
def get_outlines(project: AsViewer, session: Reader) -> OutlinesAnswer:
    settings = OutlineSettings.of(segmentation.choices(project))
    return OutlinesAnswer(settings=settings, status=segmentation.status(session, project))


@router.put("/outlines", status_code=202, response_class=Response)
def segment_again(body: NewSettings, project: AsManager, site: Site) -> None:
    """Labels carry over by overlap. The doubtful ones are listed under `/reviews`."""
    with site.database.write() as session:
        segmentation.apply(session, project, body.choices(), body.replace_edited)


@router.get("/images/{image_id}/preview.png", response_class=PngResponse)
def preview(
    image_id: RowId,
    settings: Annotated[OutlineSettings, Query()],
    project: AsViewer,
    session: Reader,
    site: Site,
) -> Response:
    """What these settings find in the middle of a field. The header `X-Cells` says how many."""
    image, chosen = images.get_image(session, project, image_id), settings.choices()
    segmentation.check_channel(project, chosen)
    pixels, image_set = images.stored_pixels(image), session.get_one(ImageSet, image.set_id)
    recipe = image_set.recipe
    if not segmentation.has_recipe(image_set, chosen):
        sample = segmentation.sample_of(session, image_set)
        recipe = previewing.trial_recipe(site.folder, sample, segmentation.basis(image_set, chosen))
    look = pictures.look(project, image_set)
    png, cells = previewing.preview(site.folder, pixels, look, recipe, chosen, image_set.one_cell)
    return PngResponse(png, headers={"X-Cells": str(cells)})


@router.post("/images/{image_id}/corrections", status_code=204)
def correct(
    image_id: RowId, body: Correction, project: AsLabeller, reader: Reader, site: Site
) -> None:
    """`add` takes one point or an outline; `remove` and `merge` take cells; `split` takes one
    cell and a line across it. Points are `[x, y]`."""
    image = images.get_image(reader, project, image_id)
    (field,), image_set = (
        outlines.fields(reader, project, [image]),
        reader.get_one(ImageSet, image.set_id),
    )
    ruler = Ruler(image_set.recipe, segmentation.choices(project), image_set.one_cell)
    numbers = images.mask_numbers(reader, image, body.cells)
    change = correcting.Correction(body.action, numbers, body.points)
    batch = correcting.correct(site.folder, ruler, field, change)
    with site.database.write() as session:
        if not outlines.save(session, project, batch, project.outline_version):
            raise ConflictError("This image's outlines have just changed. Look again, then retry.")
        jobs.enqueue(session, project, "score")
        jobs.enqueue(session, project, "train", delay=labels.OPEN_BATCH_SECONDS)


@router.get("/reviews")
def list_reviews(
    project: AsViewer,
    session: Reader,
    site: Site,
    offset: Annotated[int, Query(ge=0, le=LARGEST_ID)] = 0,
    limit: Annotated[int, Query(ge=1, le=200)] = 50,
) -> ReviewList:
    """Labels whose cell was split, merged, moved or lost when its image was outlined again."""
    listed = reviews.list_open(session, site.folder, project, offset, limit)
    return ReviewList(total=reviews.count_open(session, project), reviews=listed)


@router.post("/reviews/{cell_id}", status_code=204)
def settle(cell_id: RowId, body: Heirs, project: AsLabeller, site: Site, user: SignedIn) -> None:
    """Give the label to these cells, or to none."""
    with site.database.write() as session:
        reviews.settle(session, project, user, cell_id, body.cells)
