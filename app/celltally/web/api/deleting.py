"""Deleting projects and images, and bringing them back."""

from collections.abc import Iterable
from typing import Annotated

from fastapi import APIRouter
from pydantic import BaseModel, Field
from sqlalchemy.orm import Session

from celltally.db.tables import Project
from celltally.errors import ConflictError
from celltally.services import deleted_images, deleted_projects, reimports
from celltally.services.deleted_images import Choice, Holding
from celltally.web.access import AsManager, AsViewer, Reader, RowId, SignedIn, Site
from celltally.web.api.bodies import Answer, CellId
from celltally.web.api.projects import Named

router = APIRouter()
CHOSEN_IMAGES = 10_000


class ChosenImages(BaseModel, extra="forbid"):
    images: Annotated[list[CellId], Field(max_length=CHOSEN_IMAGES)] = []
    import_id: CellId | None = None
    confirm: bool = False

    @property
    def choice(self) -> Choice:
        return Choice(self.images, self.import_id)


class Deleted(Answer):
    id: int
    name: str
    images: int
    cells: int
    labels: int
    deleted_at: float
    deleted_by: str


class DeletedList(Answer):
    deleted: list[Deleted]


@router.delete("/projects/{name}")
def delete_project(
    project: AsManager, reader: Reader, site: Site, user: SignedIn, confirm: bool = False
) -> Deleted:
    """It can be restored. If it holds labels, the call says how many and wants `confirm=true`."""
    _ask_first(deleted_images.holding(reader, project), confirm)
    with site.database.write() as session:
        gone = deleted_projects.delete(session, project, user)
    return describe(reader, [gone])[0]


@router.get("/deleted-projects")
def list_deleted_projects(session: Reader, user: SignedIn) -> DeletedList:
    """Those that you managed."""
    return DeletedList(deleted=describe(session, deleted_projects.list_deleted(session, user)))


@router.post("/deleted-projects/{deleted_id}/restore")
def restore_project(deleted_id: RowId, site: Site, user: SignedIn) -> Named:
    """If its name has been taken meanwhile, it gets a number."""
    with site.database.write() as session:
        return Named(name=deleted_projects.restore(session, user, deleted_id).name)


@router.delete("/deleted-projects/{deleted_id}", status_code=204)
def delete_project_for_good(
    deleted_id: RowId, site: Site, user: SignedIn, confirm: bool = False
) -> None:
    """It cannot be undone, and always wants `confirm=true`."""
    with site.database.write() as session:
        _ask_again(session, deleted_projects.get_deleted(session, user, deleted_id), confirm)
        deleted_projects.give_up(session, user, deleted_id)


@router.post("/projects/{name}/deleted-images", status_code=201)
def delete_images(body: ChosenImages, project: AsManager, site: Site, user: SignedIn) -> Deleted:
    """Give `images` or `import_id`. If they hold labels, the call says how many and wants
    `confirm`."""
    with site.database.write() as session:
        _ask_first(deleted_images.holding(session, project, body.choice), body.confirm)
        bin_ = deleted_images.delete_images(session, project, user, body.choice)
        return describe(session, [bin_])[0]


@router.get("/projects/{name}/deleted-images")
def list_deleted_images(project: AsViewer, session: Reader) -> DeletedList:
    return DeletedList(deleted=describe(session, deleted_images.list_bins(session, project)))


@router.post("/projects/{name}/deleted-images/{deleted_id}/restore", status_code=204)
def restore_images(deleted_id: RowId, project: AsManager, reader: Reader, site: Site) -> None:
    """A file that has been imported again stays as it is now, and gets the labels."""
    bin_ = deleted_images.get_bin(reader, project, deleted_id)
    plan = reimports.plan(reader, site.folder, project, bin_)
    with site.database.write() as session:
        deleted_images.restore(session, project, deleted_id, plan)


@router.delete("/projects/{name}/deleted-images/{deleted_id}", status_code=204)
def delete_images_for_good(
    deleted_id: RowId, project: AsManager, site: Site, confirm: bool = False
) -> None:
    """It cannot be undone, and always wants `confirm=true`."""
    with site.database.write() as session:
        _ask_again(session, deleted_images.get_bin(session, project, deleted_id), confirm)
        deleted_images.give_up(session, project, deleted_id)


def describe(session: Session, rows: Iterable[Project]) -> list[Deleted]:
    return [
        Deleted.model_validate(
            vars(deleted_images.holding(session, row))
            | {"id": row.id, "deleted_at": row.deleted_at, "deleted_by": row.deleted_by}
        )
        for row in rows
    ]


def _ask_first(held: Holding, confirm: bool) -> None:
    if held.labels and not confirm:
        raise ConflictError(
            f"Labels in “{held.name}”: {held.labels:,}. To delete it, set `confirm` to true."
        )


def _ask_again(session: Session, deleted: Project, confirm: bool) -> None:
    if not confirm:
        held = deleted_images.holding(session, deleted)
        raise ConflictError(
            f"Labels in “{held.name}”: {held.labels:,}. This cannot be undone. "
            "To delete it for good, set `confirm` to true."
        )
