"""How good the model is, its thresholds and its versions."""

from collections.abc import Sequence
from typing import Annotated

from fastapi import APIRouter, Form, Response
from pydantic import BaseModel

from celltally.db.tables import Project
from celltally.services import (
    assessment,
    doubts,
    learner_trials,
    model_files,
    models,
    positives,
    projects,
    stages,
)
from celltally.web.access import LARGEST_ID, AsLabeller, AsManager, AsViewer, Site
from celltally.web.pages import charts
from celltally.web.pages.rendering import MENDABLE, Visit, go_to, url
from celltally.web.pages.standing import standing

router = APIRouter()
ENOUGH_AUDITS = 20  # with fewer, their interval is too wide to lead the page


class ThresholdsForm(BaseModel):
    accept_percent: float
    review_percent: float


@router.get("/model")
def show_model(project: AsViewer, visit: Visit, site: Site, saved: bool = False) -> Response:
    return _page(visit, site, project, saved=saved)


@router.post("/model/thresholds")
def save_thresholds(
    project: AsManager, visit: Visit, site: Site, form: Annotated[ThresholdsForm, Form()]
) -> Response:
    accept, review = (round(p / 100, 6) for p in (form.accept_percent, form.review_percent))
    try:
        with site.database.write() as session:
            projects.change_settings(session, project, accept=accept, review=review)
    except MENDABLE as problem:
        return _page(visit, site, project, problem, typed=form)
    return go_to(f"{url(project)}/model?saved=true#thresholds")


@router.post("/model/positive")
def save_positive(
    project: AsManager,
    site: Site,
    stage: Annotated[int, Form(ge=0, le=LARGEST_ID)],
    percent: Annotated[float, Form()],
) -> Response:
    with site.database.write() as session:
        stages.set_positive(session, project, stage or None, round(percent / 100, 8))
    return go_to(f"{url(project)}/model#positive")


@router.post("/model/learners", status_code=204)
def compare_learners(project: AsLabeller, site: Site) -> Response:
    with site.database.write() as session:
        learner_trials.start(session, project)
    return Response(status_code=204, headers={"HX-Trigger": "refresh"})


@router.post("/model/learner")
def use_learner(
    project: AsManager, site: Site, learner: Annotated[projects.Learner, Form()]
) -> Response:
    with site.database.write() as session:
        projects.change_settings(session, project, learner=learner)
    return go_to(f"{url(project)}/model#learners")


@router.post("/model/let-go")
def let_go_of_model_file(project: AsManager, site: Site) -> Response:
    with site.database.write() as session:
        model_files.let_go(session, project)
    return go_to(f"{url(project)}/model")


@router.post("/model/pin")
def pin_version(
    project: AsManager, site: Site, version: Annotated[int | None, Form(ge=1, le=LARGEST_ID)] = None
) -> Response:
    with site.database.write() as session:
        models.pin(session, project, version)
    return go_to(f"{url(project)}/model")


def _page(
    visit: Visit, site: Site, project: Project, problem: Exception | None = None, **context: object
) -> Response:
    now = standing(visit.session, site.folder, project)
    if now.summary.model:
        context |= _report(visit, site, project)
    versions = models.list_versions(visit.session, project)
    return visit.render("model", project, problem, now=now, versions=versions, **context)


def _report(visit: Visit, site: Site, project: Project) -> dict[str, object]:
    report = assessment.assess(
        visit.session, site.folder, project, site.settings.pretrained != "off"
    )
    points = [point for point in report.working_points if point.accuracy.share is not None]
    screening = positives.screening(visit.session, site.folder, project)
    return {
        "report": report,
        "enough_audits": ENOUGH_AUDITS,
        "doubted": doubts.doubted(visit.session, site.folder, project, slice(6)),
        "learning_plot": _learning_plot(report.curve),
        "points": points,
        "threshold_plot": _threshold_plot(points),
        "compared": learner_trials.report(visit.session, project),
        "fewest_compared": learner_trials.FEWEST_LABELS,
        "screening": screening,
        "screening_plot": charts.Plot(
            charts.share_axis("Specificity", (p.specificity.low for p in screening.curve)),
            charts.share_axis("Sensitivity", (p.sensitivity.low for p in screening.curve)),
        ),
    }


def _learning_plot(curve: Sequence[tuple[int, float]]) -> charts.Plot:
    return charts.Plot(
        charts.count_axis("Labels learned from", max((size for size, _ in curve), default=0)),
        charts.share_axis(
            "Right", (max(right - 0.06, 0) for _, right in curve)
        ),  # room for its text
    )


def _threshold_plot(points: Sequence[assessment.WorkingPoint]) -> charts.Plot:
    return charts.Plot(
        charts.share_axis("Share of the unlabelled cells accepted"),
        charts.share_axis("Right", (point.accuracy.low for point in points)),
    )
