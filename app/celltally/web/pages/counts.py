"""The lab manager's page."""

from dataclasses import asdict, dataclass
from typing import Annotated, Literal
from urllib.parse import quote

import numpy as np
from fastapi import APIRouter, Depends, Form, Query, Response
from sqlalchemy.orm import Session

from celltally.db.tables import Project
from celltally.services import audits, counts, estimates, findings, stages, time_courses, timeline
from celltally.services.census import Census, census
from celltally.storage.folder import DataFolder
from celltally.web.access import AsManager, AsViewer, Site
from celltally.web.pages import counts_charts, heatmap, time_charts
from celltally.web.pages.paging import page_of
from celltally.web.pages.rendering import Visit, go_to, url
from celltally.web.pages.revisions import Revision
from celltally.web.pages.standing import standing

router = APIRouter()
GROUPS_PER_PAGE, ROWS_PER_PAGE = 50, 600  # a group has a row for each stage
LONG_FILM = 50_000  # images × stages. Above it, the page does not wait for the charts over time


@dataclass(frozen=True)
class View:
    """What the person chose to see. Each link of the page changes one of these."""

    by: counts.By | None = None
    page: int | None = None
    stage: int | None = None
    plate: str | None = None
    heat: Literal["share", "cells"] | None = None
    precision: Annotated[float | None, Query(gt=0, le=50)] = None  # ± points
    time: int | None = None
    lines: counts.By | None = None  # of the charts over time
    lines_page: int | None = None
    charts_page: int | None = None

    def chosen(self) -> dict[str, object]:
        return {key: value for key, value in asdict(self).items() if value is not None}


@router.get("/counts")
def show_counts(
    revision: Revision,
    project: AsViewer,
    visit: Visit,
    site: Site,
    view: Annotated[View, Depends()],
) -> Response:
    if revision.seen:
        return Response(status_code=204)
    source = visit.session, site.folder, project
    experiment = findings.experiment(*source, view.time)
    treatments = counts.count(*source, "treatment", view.time)
    taken, groupings = treatments.census, _groupings(treatments.census)
    short_film = taken.time_point and len(taken.images) * len(taken.stages) <= LONG_FILM
    return visit.render(
        "counts",
        project,
        None,
        now=standing(*source, taken),
        revision=revision.now,
        view=view.chosen(),
        parents=stages.parents(experiment.stages),
        of_stage={s.name: f"&stage={quote(s.name)}" for s in experiment.stages},
        segments=counts_charts.segments,
        has_treatments=bool(treatments.treatments),
        left_out=int((taken.present() & ~taken.included()).sum()),
        precision=view.precision and estimates.precision(*source, view.precision / 100, view.time),
        **_table(*source, view, groupings),
        **_time_point(taken),
        **(_over_time(*source, view) if short_film else {}),
        **_chosen_stage(experiment, treatments, view),
    )


@router.get("/counts/over-time")
def show_counts_over_time(
    revision: Revision,
    project: AsViewer,
    visit: Visit,
    site: Site,
    view: Annotated[View, Depends()],
) -> Response:
    if revision.seen:
        return Response(status_code=204)
    source = visit.session, site.folder, project
    if (taken := census(*source, view.time)).time_point is None:
        return go_to(f"{url(project)}/counts")
    shown = _time_point(taken) | _over_time(*source, view)
    return visit.render(
        "counts_film", project, None, revision=revision.now, view=view.chosen(), **shown
    )


@router.post("/counts/audits")
def ask_for_audits(
    project: AsManager, site: Site, count: Annotated[int, Form(ge=0, le=estimates.PLANS[-1])]
) -> Response:
    with site.database.write() as session:
        audits.ask(session, project, count)
    return go_to(f"{url(project)}/counts#precision-box")


def _groupings(taken: Census) -> list[counts.By]:
    """Those that this project has, the coarsest first."""
    counted, imaged = (
        [taken.samples[id_] for id_ in np.unique(taken.sample_ids[images]).tolist() if id_]
        for images in (taken.included(), taken.present())
    )
    present: dict[counts.By, bool] = {
        "treatment": any(sample.treatment for sample in counted),
        "well": any(sample.well for sample in imaged),
        "image": True,
    }
    return [by for by in present if present[by]]


def _table(
    session: Session, folder: DataFolder, project: Project, view: View, groupings: list[counts.By]
) -> dict[str, object]:
    by = view.by if view.by in groupings else groupings[0]
    counted = counts.count(session, folder, project, by, view.time)
    size = min(GROUPS_PER_PAGE, ROWS_PER_PAGE // len(counted.stages))
    shown = page_of(len(counted.groups), view.page or 1, size)
    groups = [list(rows) for rows in counted.by_group(shown.items)]
    ids = counted.ids[shown.items]
    return {"groupings": groupings, "by": by, "page": shown, "groups": groups, "group_ids": ids}


def _time_point(taken: Census) -> dict[str, object]:
    if (point := taken.time_point) is None:
        return {"point": None, "at_time": ""}
    return {
        "point": point,
        "at_time": f"time={point.time_point}&",
        "timeline": taken.timeline,
        "time_cautions": list(timeline.cautions(taken.timeline, point.time_point)),
    }


def _over_time(
    session: Session, folder: DataFolder, project: Project, view: View
) -> dict[str, object]:
    taken = census(session, folder, project, view.time)
    choices: list[counts.By] = ["project", *_groupings(taken)[:-1]]  # an image has no course
    by = view.lines if view.lines in choices else choices["treatment" in choices]
    courses = time_courses.over_time(session, folder, project, by)
    pages = view.lines_page or 1, view.charts_page or 1
    return {
        "ragged": any(map(taken.timeline.lacking, taken.timeline.points)),
        "line_choices": choices,
        "lines": by,
        "over_time": time_charts.over_time(courses, *pages, taken.timeline.chosen(view.time)),
    }


def _chosen_stage(
    experiment: findings.Experiment, treatments: counts.Counts, view: View
) -> dict[str, object]:
    ids = [stage.id for stage in experiment.stages if not stage.built_in]
    column = ids.index(view.stage) if view.stage in ids else 0
    found = experiment.of_stage(column)
    return {
        "stage": experiment.stages[column],
        "obstacle": experiment.obstacle(),
        "reasons": findings.REASONS,
        "found": found,
        "spread": counts_charts.spread(treatments, column, found.comparisons),
        "dose_plots": [counts_charts.dose_plot(curve) for curve in found.curves],
        "heatmap": heatmap.heatmap(
            experiment.wells, view.plate, column if ids and view.heat != "cells" else None
        ),
    }
