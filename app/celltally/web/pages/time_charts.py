"""The geometry of the counts page's charts over time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from celltally.db.tables import Stage
from celltally.formats.exports.time_figure import COLOURS, Line
from celltally.services.time_courses import Course, Courses
from celltally.web.pages.charts import Axis, Plot, count_axis, rising_share_axis
from celltally.web.pages.paging import Page, page_of

DASHES = ("none", "7 3", "2 3", "9 3 2 3", "4 4", "13 4")  # so that no line has only its colour
STAGES_PER_PAGE = 8


@dataclass(frozen=True)
class Chart:
    stage: Stage | None  # with none, it shows the cells per image
    plot: Plot
    lines: Sequence[Line]


@dataclass(frozen=True)
class OverTime:
    page: Page
    stages_page: Page
    courses: Sequence[Course]
    charts: Sequence[Chart]
    now: float  # where the time point of the rest of the page stands
    looks: Sequence[tuple[str, str]] = tuple(zip(COLOURS, DASHES, strict=True))


def over_time(every: Courses, page: int, stages_page: int, time: int) -> OverTime:
    """As many groups at once as can be told apart."""
    shown = page_of(len(every.whole.groups), page, len(COLOURS))
    courses, (title, places) = every.courses(shown.items), every.whole.census.timeline.axis()
    across = count_axis(title, math.ceil(max(places.values())))
    known = [
        (column, stage)
        for column, stage in enumerate(every.whole.stages)
        if not stage.built_in and any(course.known(column) for course in courses)
    ]
    stages = page_of(len(known), stages_page, STAGES_PER_PAGE)
    charts = [
        _of_stage(stage, across, [course.shares(column, places) for course in courses])
        for column, stage in known[stages.items]
    ]
    cells = [course.cells(places) for course in courses]
    up = count_axis("Cells per image", math.ceil(max(_highs(cells), default=0)))
    charts.append(Chart(None, Plot(across, up), cells))
    return OverTime(shown, stages, courses, charts, places[time])


def _of_stage(stage: Stage, across: Axis, lines: Sequence[Line]) -> Chart:
    return Chart(stage, Plot(across, rising_share_axis("Share of cells", _highs(lines))), lines)


def _highs(lines: Sequence[Line]) -> list[float]:
    return [high for line in lines for *_, high in line.points]
