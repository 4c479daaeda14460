from fastapi import APIRouter
from pydantic import BaseModel

from celltally.services import projects
from celltally.web.access import AsManager, AsViewer, Reader, SignedIn, Site
from celltally.web.api.bodies import Answer
from celltally.web.api.stages import StageAnswer, describe_stages

router = APIRouter()


class Named(Answer):
    name: str


class ProjectList(Answer):
    projects: list[Named]


class ModelAnswer(Answer):
    version: int
    labels: int
    learner: str


class ProjectAnswer(Answer):
    name: str
    images: int
    cells: int
    labels: int
    stages: list[StageAnswer]
    model: ModelAnswer | None
    jobs: int
    channels: list[str]
    simulated: bool


class SettingsAnswer(Answer):
    learner: str
    accept: float
    review: float
    count_border: bool


class SettingsChange(BaseModel, extra="forbid"):
    learner: projects.Learner | None = None
    accept: float | None = None
    review: float | None = None
    count_border: bool | None = None


@router.get("")
def list_projects(session: Reader, user: SignedIn) -> ProjectList:
    return ProjectList.model_validate({"projects": projects.list_projects(session, user)})


@router.post("", status_code=201)
def create_project(body: Named, site: Site, user: SignedIn) -> Named:
    with site.database.write() as session:
        return Named(name=projects.create_project(session, body.name, user).name)


@router.get("/{name}")
def get_project(project: AsViewer, session: Reader) -> ProjectAnswer:
    """`jobs` is the number waiting or running: at 0, the counts reflect every label."""
    summary = projects.summarise(session, project)
    own = {"name": project.name, "channels": project.channels, "simulated": project.simulated}
    stages = describe_stages(session, project)
    return ProjectAnswer.model_validate({**vars(summary), **own, "stages": stages})


@router.get("/{name}/settings")
def get_settings(project: AsViewer) -> SettingsAnswer:
    return SettingsAnswer.model_validate(project)


@router.patch("/{name}/settings")
def change_settings(body: SettingsChange, project: AsManager, site: Site) -> SettingsAnswer:
    """Cells above `accept` are auto-accepted; cells below `review` go to people."""
    with site.database.write() as session:
        changed = projects.change_settings(session, project, **body.model_dump())
        return SettingsAnswer.model_validate(changed)
