"""The model: its accuracy, learners and versions."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query
from pydantic import BaseModel, Field

from celltally.services import (
    assessment,
    doubts,
    learner_trials,
    model_files,
    models,
    positives,
    stages,
)
from celltally.web.access import LARGEST_ID, AsLabeller, AsManager, AsViewer, Reader, Site
from celltally.web.api.bodies import Answer

router = APIRouter()


class Version(Answer):
    version: int
    learner: str
    labels: int
    created_at: float


class VersionList(Answer):
    published: int | None
    pinned: int | None
    models: list[Version]


class Pin(BaseModel):
    version: int | None = Field(ge=1, le=LARGEST_ID, description="null follows the newest again.")


class Positive(BaseModel, extra="forbid"):
    stage: str | None = Field(description="Its sub-stages are positive too.")
    working_point: float = Field(0.5, description="The least score that calls a cell positive.")


async def _page(
    offset: Annotated[int, Query(ge=0, le=10**9)] = 0,
    limit: Annotated[int, Query(ge=1, le=1_000)] = 100,
) -> slice:
    return slice(offset, offset + limit)


Page = Annotated[slice, Depends(_page)]


@router.get("/model")
def assess_model(project: AsViewer, session: Reader, site: Site) -> assessment.Assessment:
    """How good the model behind the counts is. Every share has Wilson's 95% interval."""
    return assessment.assess(session, site.folder, project, site.settings.pretrained != "off")


@router.get("/model/confused")
def confused_cells(
    label: int, predicted: int, page: Page, project: AsViewer, session: Reader, site: Site
) -> doubts.JudgedList:
    """The cells of one square of the confusion matrix, by stage ids."""
    return doubts.confused(session, site.folder, project, label, predicted, page)


@router.get("/model/doubts")
def doubted_labels(page: Page, project: AsViewer, session: Reader, site: Site) -> doubts.JudgedList:
    """Labels to look at again. Answer through `/labels` with `recheck`."""
    return doubts.doubted(session, site.folder, project, page)


@router.get("/model/positive")
def get_positive(project: AsViewer, session: Reader, site: Site) -> positives.Screening:
    """Sensitivity and specificity for the positive stage, at every working point."""
    return positives.screening(session, site.folder, project)


@router.put("/model/positive", status_code=204)
def set_positive(body: Positive, project: AsManager, site: Site) -> None:
    with site.database.write() as session:
        stage = stages.named(session, project, body.stage).id if body.stage else None
        stages.set_positive(session, project, stage, body.working_point)


@router.get("/model/learners")
def compared_learners(project: AsViewer, session: Reader) -> learner_trials.Trials:
    """The last comparison of the learners on this project's held-out labels."""
    return learner_trials.report(session, project)


@router.post("/model/learners", status_code=204)
def compare_learners(project: AsLabeller, site: Site) -> None:
    """Starts a job that compares them again."""
    with site.database.write() as session:
        learner_trials.start(session, project)


@router.delete("/model/inherited", status_code=204)
def let_go_of_model_file(project: AsManager, site: Site) -> None:
    """Learn from this project's own labels alone, without those of an imported model."""
    with site.database.write() as session:
        model_files.let_go(session, project)


@router.get("/models")
def list_models(project: AsViewer, session: Reader) -> VersionList:
    listed = models.list_versions(session, project)
    versions: dict[int | None, int] = {model.id: model.version for model in listed}
    marks = {"published": versions.get(project.model_id), "pinned": versions.get(project.pinned_id)}
    return VersionList.model_validate({**marks, "models": listed})


@router.put("/models/pinned", status_code=204)
def pin_model(body: Pin, project: AsManager, site: Site) -> None:
    """Counts stay with this version while labelling and training go on."""
    with site.database.write() as session:
        models.pin(session, project, body.version)
