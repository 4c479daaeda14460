"""The counts, at one time point or over time."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from fastapi import APIRouter, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, TypeAdapter

from celltally.services import counts, time_courses
from celltally.services.census import census
from celltally.services.timeline import Span, TimePoint
from celltally.web.access import AsViewer, Reader, Site
from celltally.web.api.bodies import Time, WhenSeveral

router = APIRouter()
ROWS_AT_ONCE = 5_000
_COUNT_ROWS, _TIME_ROWS = (
    TypeAdapter(list[counts.CountRow]),
    TypeAdapter(list[time_courses.TimeRow]),
)


class CountRows(BaseModel):
    rows: list[counts.CountRow]
    time_point: WhenSeveral = None


class TimeRows(BaseModel):
    rows: list[time_courses.TimeRow]


class TimePoints(BaseModel):
    time_points: list[TimePoint]
    default: int


@router.get("/counts", response_model=CountRows)
def get_counts(
    project: AsViewer, session: Reader, site: Site, by: counts.By = "project", time: Time = None
) -> Response:
    """A row for every group and stage, zeros included, over all time points or at the one given."""
    counted = counts.count(session, site.folder, project, by, Span.EVERY if time is None else time)
    point = None if by == "image" else counted.census.time_point
    frame = CountRows(rows=[], time_point=point.time_point if point else None)
    return _streamed(frame, _COUNT_ROWS, counted.rows())


@router.get("/counts-over-time", response_model=TimeRows)
def get_counts_over_time(
    project: AsViewer, session: Reader, site: Site, by: counts.By = "project"
) -> Response:
    """A row for every group and stage, at each time point at which the group has an image."""
    courses = time_courses.over_time(session, site.folder, project, by)
    return _streamed(TimeRows(rows=[]), _TIME_ROWS, courses.rows())


@router.get("/time-points")
def get_time_points(project: AsViewer, session: Reader, site: Site) -> TimePoints:
    """With the one that is counted where a call names none."""
    timeline = census(session, site.folder, project).timeline
    return TimePoints(time_points=list(timeline.points.values()), default=timeline.default)


def _streamed(frame: BaseModel, kind: TypeAdapter[Any], rows: Iterator[Any]) -> Response:
    """`frame` with the rows in its empty list. 20,000 images of 30 stages make 150 MB of them."""

    def pieces() -> Iterator[bytes]:
        before, after = frame.model_dump_json().encode().split(b"[]")
        yield before + b"["
        separator = b""
        while some := list(islice(rows, ROWS_AT_ONCE)):
            yield separator + kind.dump_json(some)[1:-1]
            separator = b","
        yield b"]" + after

    return StreamingResponse(pieces(), media_type="application/json")
