from fastapi import APIRouter
from pydantic import BaseModel

from celltally.services import counts, time_courses
from celltally.services.census import census
from celltally.services.timeline import Span, TimePoint
from celltally.web.access import AsViewer, Reader, Site
from celltally.web.api.bodies import Time, WhenSeveral

router = APIRouter()


class CountRows(BaseModel):
    rows: list[counts.CountRow]
    time_point: WhenSeveral = None


class TimeRows(BaseModel):
    rows: list[time_courses.TimeRow]


class TimePoints(BaseModel):
    time_points: list[TimePoint]
    default: int


@router.get("/counts")
def get_counts(
    project: AsViewer, session: Reader, site: Site, by: counts.By = "project", time: Time = None
) -> CountRows:
    """A row for every group and stage, zeros included, over all time points or at the one given."""
    counted = counts.count(session, site.folder, project, by, Span.EVERY if time is None else time)
    point = None if by == "image" else counted.census.time_point
    return CountRows(rows=list(counted.rows()), time_point=point.time_point if point else None)


@router.get("/counts-over-time")
def get_counts_over_time(
    project: AsViewer, session: Reader, site: Site, by: counts.By = "project"
) -> TimeRows:
    """A row for every group and stage, at each time point at which the group has an image."""
    return TimeRows(rows=list(time_courses.over_time(session, site.folder, project, by).rows()))


@router.get("/time-points")
def get_time_points(project: AsViewer, session: Reader, site: Site) -> TimePoints:
    """With the one that is counted where a call names none."""
    timeline = census(session, site.folder, project).timeline
    return TimePoints(time_points=list(timeline.points.values()), default=timeline.default)
