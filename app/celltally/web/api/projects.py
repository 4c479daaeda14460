"""Projects and their settings."""

from fastapi import APIRouter
from pydantic import BaseModel

from celltally.services import guide, projects
from celltally.web.access import AsManager, AsViewer, Founder, Reader, SignedIn, Site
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


class GuideAnswer(Answer):
    next: guide.Step | None
    done: dict[guide.Step, bool]
    yours: bool
    busy: bool


class GuideChange(BaseModel, extra="forbid"):
    outlines_checked: bool | None = None
    under_way: bool | None = None


@router.get("")
def list_projects(session: Reader, user: SignedIn) -> ProjectList:
    return ProjectList.model_validate({"projects": projects.list_projects(session, user)})


@router.post("", status_code=201)
def create_project(body: Named, site: Site, user: Founder) -> Named:
    with site.database.write() as session:
        return Named(name=projects.create_project(session, body.name, user).name)


@router.get("/{name}")
def get_project(project: AsViewer, session: Reader) -> ProjectAnswer:
    """`jobs` is the number waiting or running: at 0, the counts reflect every label."""
    summary = projects.summarise(session, project)
    own = {"name": project.name, "channels": project.channels, "simulated": project.simulated}
    stages = describe_stages(session, project)
    return ProjectAnswer.model_validate({**vars(summary), **own, "stages": stages})


@router.patch("/{name}")
def rename_project(body: Named, project: AsManager, site: Site) -> Named:
    """Its addresses change with it."""
    with site.database.write() as session:
        return Named(name=projects.rename(session, project, body.name).name)


@router.get("/{name}/guide")
def get_guide(project: AsViewer, session: Reader, user: SignedIn) -> GuideAnswer:
    """A new project's steps. `next` is null once it is under way."""
    steps = guide.guide(session, project, projects.role_in(session, user, project))
    return GuideAnswer.model_validate(
        steps or GuideAnswer(next=None, done={}, yours=False, busy=False)
    )


@router.patch("/{name}/guide")
def change_guide(body: GuideChange, project: AsManager, site: Site, user: SignedIn) -> GuideAnswer:
    with site.database.write() as session:
        return get_guide(guide.change(session, project, **body.model_dump()), session, user)


@router.get("/{name}/settings")
def get_settings(project: AsViewer) -> SettingsAnswer:
    return SettingsAnswer.model_validate(project)


@router.patch("/{name}/settings")
def change_settings(body: SettingsChange, project: AsManager, site: Site) -> SettingsAnswer:
    """Cells above `accept` are auto-accepted; cells below `review` go to people."""
    with site.database.write() as session:
        changed = projects.change_settings(session, project, **body.model_dump())
        return SettingsAnswer.model_validate(changed)
