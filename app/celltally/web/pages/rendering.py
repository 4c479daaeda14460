"""Templates into responses."""

from dataclasses import dataclass
from typing import Annotated, get_args
from urllib.parse import quote

from fastapi import Depends, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, FileSystemLoader

from celltally import limits
from celltally.db.tables import Project
from celltally.errors import ConflictError, InputError
from celltally.resources import TEMPLATES
from celltally.services import accounts, guide, projects
from celltally.web.access import Reader, SignedIn, Site
from celltally.web.pages import wording
from celltally.web.static_files import LastingAddresses

# What a person can put right in the form that they sent, which is then shown again.
MENDABLE = (InputError, ConflictError)
TABS = {step: "queue" if step == "labels" else step for step in get_args(guide.Step)}
ERROR_TITLES = {403: "Not allowed", 404: "Not found", 500: "Something went wrong"}


def url(project: Project) -> str:
    return f"/projects/{quote(project.name, safe='')}"


def render(template: str, problem: Exception | None = None, **context: object) -> Response:
    page = _templates.get_template(template).render(context, problem=problem)
    return HTMLResponse(page, 422 if problem else 200)


def compile_templates() -> None:
    for name in _templates.list_templates(filter_func=lambda name: not name.startswith("report")):
        _templates.get_template(name)


def go_to(path: str) -> Response:
    return RedirectResponse(path, 303)


def error_page(request: Request, status: int, message: str) -> Response:
    title = ERROR_TITLES.get(status, "That did not work")
    response = render("error.html", title=title, message=message)
    response.status_code = status
    return response


@dataclass
class _Visit:
    session: Reader
    user: SignedIn
    site: Site

    def render(
        self, tab: str, project: Project, problem: Exception | None = None, **context: object
    ) -> Response:
        """A page of a project, from `templates/project/{tab}.html`."""
        role = projects.role_in(self.session, self.user, project)
        may = {"manages": role == "manager", "may_label": role in ("labeller", "manager")}
        steps = guide.guide(self.session, project, role)
        if steps and tab == "counts" and steps.done["labels"]:  # the last step is taken
            with self.site.database.write() as session:
                guide.change(session, project, under_way=True)
            steps = None
        shared = {"user": self.user, "project": project, "guide": steps, **may}
        return render(f"project/{tab}.html", problem, **shared, **context)


Visit = Annotated[_Visit, Depends()]

_templates = Environment(
    loader=FileSystemLoader(TEMPLATES), autoescape=True, trim_blocks=True, lstrip_blocks=True
)
_templates.add_extension(LastingAddresses)
_templates.globals.update(limits=limits, step_tabs=TABS, password_length=accounts.PASSWORD_LENGTH)
_templates.filters.update(
    url=url,
    api=lambda project: f"/api/v1{url(project)}",
    ago=wording.ago,
    ahead=wording.ahead,
    counted=wording.counted,
    dose=wording.dose,
    number=wording.number,
    p_value=wording.p_value,
    points=wording.points,
    percent=wording.percent,
    threshold=wording.threshold,
    whole_percent=wording.whole_percent,
)
