"""The strip that shows a new project's next step."""

from typing import Annotated

from fastapi import APIRouter, Form, Response

from celltally.services import guide
from celltally.web.access import AsManager, AsViewer, Site
from celltally.web.pages.rendering import Visit, go_to, url

router = APIRouter()


@router.get("/guide")
def show_guide(project: AsViewer, visit: Visit, tab: str = "") -> Response:
    """Only the strip, as the page of that tab shows it."""
    return visit.render("guide", project, guide_tab=tab)


@router.post("/guide")
def change_guide(
    project: AsManager,
    site: Site,
    outlines_checked: Annotated[bool | None, Form()] = None,
    under_way: Annotated[bool | None, Form()] = None,
) -> Response:
    with site.database.write() as session:
        guide.change(session, project, outlines_checked=outlines_checked, under_way=under_way)
    return go_to(url(project))
