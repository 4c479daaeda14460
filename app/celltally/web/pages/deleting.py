"""Deleting projects and images. Each page asks, and then makes the REST call of the same name."""

from typing import Annotated

from fastapi import APIRouter, Form, Query, Response

from celltally.services import deleted_images, deleted_projects
from celltally.web.access import AsManager, AsViewer, RowId, Site
from celltally.web.api import deleting as api
from celltally.web.pages.rendering import MENDABLE, Visit, go_to, render, url

router = APIRouter()


@router.get("/projects/{name}/delete")
def ask_project(project: AsManager, visit: Visit) -> Response:
    return visit.render("delete", project, held=deleted_images.holding(visit.session, project))


@router.post("/projects/{name}/delete")
def delete_project(project: AsManager, visit: Visit, site: Site) -> Response:
    gone = api.delete_project(project, visit.session, site, visit.user, confirm=True)
    return go_to(f"/?deleted={gone.id}")


@router.post("/deleted-projects/{deleted_id}/restore")
def restore_project(deleted_id: RowId, visit: Visit, site: Site) -> Response:
    with site.database.write() as session:
        return go_to(url(deleted_projects.restore(session, visit.user, deleted_id)))


@router.get("/deleted-projects/{deleted_id}/for-good")
def ask_project_for_good(deleted_id: RowId, visit: Visit) -> Response:
    gone = deleted_projects.get_deleted(visit.session, visit.user, deleted_id)
    bins = api.describe(visit.session, deleted_images.list_bins(visit.session, gone))
    held = deleted_images.holding(visit.session, gone)
    return render("delete_for_good.html", user=visit.user, held=held, bins=bins, back="/")


@router.post("/deleted-projects/{deleted_id}/for-good")
def delete_project_for_good(deleted_id: RowId, visit: Visit, site: Site) -> Response:
    api.delete_project_for_good(deleted_id, site, visit.user, confirm=True)
    return go_to("/")


@router.get("/projects/{name}/delete-images")
def ask_images(
    project: AsManager, visit: Visit, chosen: Annotated[api.ChosenImages, Query()]
) -> Response:
    if not chosen.images and chosen.import_id is None:
        return go_to(f"{url(project)}/images")
    held = deleted_images.holding(visit.session, project, chosen.choice)
    return visit.render("delete", project, held=held, chosen=chosen)


@router.post("/projects/{name}/delete-images")
def delete_images(
    project: AsManager, visit: Visit, site: Site, chosen: Annotated[api.ChosenImages, Form()]
) -> Response:
    gone = api.delete_images(chosen, project, site, visit.user)
    return go_to(f"{url(project)}/images?deleted={gone.id}")


@router.get("/projects/{name}/deleted-images")
def list_deleted_images(project: AsViewer, visit: Visit) -> Response:
    return _list(project, visit)


@router.post("/projects/{name}/deleted-images/{deleted_id}/restore")
def restore_images(deleted_id: RowId, project: AsManager, visit: Visit, site: Site) -> Response:
    try:
        api.restore_images(deleted_id, project, visit.session, site)
    except MENDABLE as problem:
        return _list(project, visit, problem)
    return go_to(f"{url(project)}/images?restored=true")


@router.get("/projects/{name}/deleted-images/{deleted_id}/for-good")
def ask_images_for_good(deleted_id: RowId, project: AsManager, visit: Visit) -> Response:
    bin_ = deleted_images.get_bin(visit.session, project, deleted_id)
    held, back = deleted_images.holding(visit.session, bin_), f"{url(project)}/deleted-images"
    return render("delete_for_good.html", user=visit.user, held=held, back=back)


@router.post("/projects/{name}/deleted-images/{deleted_id}/for-good")
def delete_images_for_good(deleted_id: RowId, project: AsManager, site: Site) -> Response:
    api.delete_images_for_good(deleted_id, project, site, confirm=True)
    return go_to(f"{url(project)}/deleted-images")


def _list(project: AsViewer, visit: Visit, problem: Exception | None = None) -> Response:
    listed = api.list_deleted_images(project, visit.session).deleted
    return visit.render("deleted_images", project, problem, deleted=listed)
