"""Sending an import's files, and taking up an upload that was interrupted."""

from collections.abc import Iterator
from typing import Annotated

from anyio import from_thread
from fastapi import APIRouter, Query, Request
from pydantic import BaseModel, Field

from celltally import limits
from celltally.errors import InputError, TooLargeError
from celltally.services import imports, uploads
from celltally.storage.folder import new_key
from celltally.web.access import AsManager, Reader, RowId, SignedIn, Site

router = APIRouter()
RAW_BODY = {"requestBody": {"required": True, "content": {"application/octet-stream": {}}}}
FileName = Annotated[str, Field(min_length=1, max_length=1_000)]
Bytes = Annotated[int, Field(ge=0, le=2**53)]


class File(BaseModel):
    name: FileName = Field(description="Its path within the folder being imported.")
    role: imports.UploadRole = "image"
    size: Bytes | None = Field(None, description="Of the whole file, if it is sent in pieces.")
    modified: str | None = Field(
        None, max_length=100, coerce_numbers_to_str=True, description="Changes when the file does."
    )

    def identity(self, received: int = 0) -> uploads.Identity:
        size = received if self.size is None else self.size
        return uploads.Identity(self.name, self.role, size, self.modified)


class Piece(File):
    offset: Bytes = Field(0, description="Where in the file the body belongs.")


class Files(BaseModel):
    files: list[File] = Field(max_length=limits.FILES_PER_RESUME)


class Held(BaseModel):
    received: dict[str, int] = Field(description="By name: the bytes that need not be sent again.")


@router.put("/imports/{import_id}/files", status_code=204, openapi_extra=RAW_BODY)
def upload_file(
    import_id: RowId,
    query: Annotated[Piece, Query()],
    request: Request,
    project: AsManager,
    reader: Reader,
    site: Site,
) -> None:
    """The body is the file itself or, with `size` and `offset`, a piece of it."""
    imports.check_open(reader, project, import_id)
    if query.role == "image":
        imports.check_wells(reader, project, import_id, uploads.shown(query.name))
    if (query.size or 0) > limits.UPLOAD_BYTES:
        raise TooLargeError(
            f"This is larger than the limit of {limits.UPLOAD_BYTES // 2**20:,} MB."
        )
    if query.offset:
        key = uploads.key_to_continue(reader, import_id, query.identity(), query.offset)
        target = site.folder.continued_upload(key, query.offset)
    else:
        target = site.folder.new_file("uploads", key := new_key())
    with target as file:
        file.writelines(_chunks(request, query))
        received = file.tell()
    with site.database.write() as session:
        uploads.record(session, project, import_id, query.identity(received), key, received)


@router.post("/imports/{import_id}/resume")
def resume_upload(
    import_id: RowId, body: Files, project: AsManager, site: Site, user: SignedIn
) -> Held:
    """Take over what you sent of these files before, to imports that were never started."""
    files = [file.identity() for file in body.files]
    with site.database.write() as session:
        return Held(received=uploads.take_over(session, project, user, import_id, files))


def _chunks(request: Request, piece: Piece) -> Iterator[bytes]:
    stream, end = request.stream(), piece.offset

    async def next_chunk() -> bytes:
        return await anext(stream, b"")

    while chunk := from_thread.run(next_chunk):
        end += len(chunk)
        if piece.size is not None and end > piece.size:
            raise InputError("More bytes were sent than `size` says the file has.")
        yield chunk
