"""Previewing and starting an import, and reading its report."""

from typing import Annotated, get_args

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from celltally.formats.features import feature_tables
from celltally.formats.features.column_roles import Role
from celltally.formats.folders.folder_preview import Preview
from celltally.services import import_previews, imports, links
from celltally.web.access import AsManager, AsViewer, Reader, RowId, SignedIn, Site
from celltally.web.api.bodies import Answer
from celltally.web.api.jobs import JobAnswer
from celltally.web.api.uploads import FileName

router = APIRouter()


class Picks(BaseModel):
    columns: dict[str, Role] = Field(
        {}, description="Of a feature table, by heading. The other columns are recognised."
    )


class Naming(BaseModel):
    folder: str | None = Field(
        None, max_length=4_096, description="On the server, under CELLTALLY_IMPORT_ROOTS."
    )
    pattern: str | None = Field(None, description="Such as `{well}_f{site}_{channel}.tif`.")
    swap_wells: bool | None = Field(
        None, description="Whether U is the row. To import Leica's names with U and V, say which."
    )


class PreviewRequest(Naming):
    names: list[FileName] = Field([], description="Paths within the folder to be uploaded.")


class Relink(BaseModel):
    folder: str = Field(max_length=4_096, description="Under CELLTALLY_IMPORT_ROOTS.")


class NewImport(Naming, Picks):
    in_place: bool = Field(False, description="Keep no copy of the pixels of `folder`.")
    nucleus_channel: str | None = Field(
        None, coerce_numbers_to_str=True, description="A name, or a number from 1."
    )
    one_cell_per_image: bool = False
    folder_labels: bool = Field(False, description="Crops, each in a folder named for its stage.")
    detection_labels: bool = Field(False, description="A person classified QuPath's detections.")
    z: imports.ZOption = Field("max", description="What a z stack gives. Planes count from 1.")
    plate: str | None = Field(None, description="The plate that its images and its map are of.")


class NoteAnswer(Answer):
    kind: str
    name: str
    message: str


class ColumnAnswer(Answer):
    name: str
    role: Role
    reason: str = Field(description="Why it is ignored.")
    examples: list[str]


class ColumnList(Answer):
    columns: list[ColumnAnswer]
    roles: tuple[str, ...] = get_args(Role)


class ImportAnswer(Answer):
    id: int
    job: JobAnswer | None
    images: int
    cells: int
    note_counts: dict[str, int]
    notes: list[NoteAnswer]


@router.post("/imports", status_code=201)
def begin_import(body: NewImport, project: AsManager, site: Site, user: SignedIn) -> ImportAnswer:
    """With `folder` it starts at once. Without, upload the files and then start it."""
    options = imports.ImportOptions(**body.model_dump(exclude={"folder"}))
    if body.folder is not None:
        options = _with_folder(options, site, body.folder)
    with site.database.write() as session:
        import_id = imports.begin(session, project, user, options).id
        if options.paths:
            imports.start(session, project, import_id)
        return ImportAnswer.model_validate(imports.report(session, project, import_id))


@router.post("/imports/preview")
def preview_import(body: PreviewRequest, _: AsManager, site: Site) -> Preview:
    """What an import would find in a `folder` on the server, or in files of these `names`."""
    options = imports.ImportOptions(pattern=body.pattern, swap_wells=body.swap_wells)
    if body.folder is None:
        return import_previews.of_names(body.names, options)
    return import_previews.of_paths(_with_folder(options, site, body.folder))


@router.get("/links")
def check_links(project: AsManager, session: Reader) -> links.Status:
    """Which of the images that are read in place have files that are missing or changed."""
    return links.status(session, project)


@router.post("/links", status_code=202)
def relink(body: Relink, project: AsManager, site: Site, user: SignedIn) -> ImportAnswer:
    """Look for those files in this folder. It runs, and reports, as an import."""
    options = _with_folder(imports.ImportOptions(relink=True), site, body.folder)
    with site.database.write() as session:
        import_id = imports.begin(session, project, user, options).id
        imports.start(session, project, import_id)
        return ImportAnswer.model_validate(imports.report(session, project, import_id))


@router.get("/imports/{import_id}/columns")
def list_columns(
    import_id: RowId,
    file_name: Annotated[str, Query(alias="file", max_length=1_000)],
    project: AsManager,
    session: Reader,
    site: Site,
) -> ColumnList:
    """What each column of an uploaded feature table would be taken for, by its first rows."""
    path = site.folder.path("uploads", imports.uploaded(session, project, import_id, file_name).key)
    options = imports.get_import(session, project, import_id).options
    found = feature_tables.preview(path, imports.ImportOptions(**options).columns)
    return ColumnList(
        columns=[
            ColumnAnswer(name=c.name, role=c.role, reason=c.reason, examples=examples)
            for c, examples in found
        ]
    )


@router.post("/imports/{import_id}/start", status_code=202)
def start_import(
    import_id: RowId, project: AsManager, site: Site, body: Picks | None = None
) -> JobAnswer:
    """`columns` replaces those that the import was begun with."""
    with site.database.write() as session:
        if body and body.columns:
            imports.pick_columns(session, project, import_id, body.columns)
        return JobAnswer.model_validate(imports.start(session, project, import_id))


@router.get("/imports/{import_id}")
def import_report(import_id: RowId, project: AsViewer, session: Reader) -> ImportAnswer:
    """Progress, and what became of each file that was not simply imported."""
    return ImportAnswer.model_validate(imports.report(session, project, import_id, most=None))


def _with_folder(options: imports.ImportOptions, site: Site, folder: str) -> imports.ImportOptions:
    path, root = imports.server_folder(site.settings.import_roots, folder)
    return options.model_copy(update={"paths": [path], "within": root})
