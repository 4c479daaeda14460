from collections.abc import Iterator
from typing import Annotated, get_args

from anyio import from_thread
from fastapi import APIRouter, Query, Request
from pydantic import BaseModel, Field

from celltally.formats import feature_tables
from celltally.formats.column_roles import Role
from celltally.services import imports
from celltally.storage.folder import new_key
from celltally.web.access import AsManager, AsViewer, Reader, RowId, SignedIn, Site
from celltally.web.api.bodies import Answer
from celltally.web.api.jobs import JobAnswer

router = APIRouter()
RAW_BODY = {"requestBody": {"required": True, "content": {"application/octet-stream": {}}}}


class Picks(BaseModel):
    columns: dict[str, Role] = Field(
        {}, description="Of a feature table, by heading. The other columns are recognised."
    )


class NewImport(Picks):
    folder: str | None = Field(
        None, max_length=4_096, description="On the server, under CELLTALLY_IMPORT_ROOTS."
    )
    nucleus_channel: str | None = Field(
        None, coerce_numbers_to_str=True, description="A name, or a number from 1."
    )
    one_cell_per_image: bool = False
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
        path, root = imports.server_folder(site.settings.import_roots, body.folder)
        options = options.model_copy(update={"paths": [path], "within": root})
    with site.database.write() as session:
        import_id = imports.begin(session, project, user, options).id
        if options.paths:
            imports.start(session, project, import_id)
        return ImportAnswer.model_validate(imports.report(session, project, import_id))


@router.put("/imports/{import_id}/files", status_code=204, openapi_extra=RAW_BODY)
def upload_file(
    import_id: RowId,
    file_name: Annotated[str, Query(alias="name", min_length=1, max_length=1_000)],
    request: Request,
    project: AsManager,
    reader: Reader,
    site: Site,
    role: imports.UploadRole = "image",
) -> None:
    """The body is the file itself, and `name` its path within the folder being imported."""
    imports.check_open(reader, project, import_id)
    key = new_key()
    with site.folder.new_file("uploads", key) as file:
        file.writelines(_chunks(request))
    with site.database.write() as session:
        imports.add_upload(session, project, import_id, file_name, role, key)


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


def _chunks(request: Request) -> Iterator[bytes]:
    stream = request.stream()

    async def next_chunk() -> bytes:
        return await anext(stream, b"")

    return iter(lambda: from_thread.run(next_chunk), b"")
