"""Asking for an import, and reading its report. The work itself is a job."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import BaseModel, PositiveInt
from sqlalchemy import func, insert, select
from sqlalchemy.orm import Session

from celltally.db.tables import Image, Import, ImportNote, Job, Project, Upload, User
from celltally.errors import ConflictError, ForbiddenError, InputError, NotFoundError
from celltally.formats.features.column_roles import Role
from celltally.formats.folders.names import LEICA_MATRIX, parse_name
from celltally.formats.folders.own_pattern import OwnPattern
from celltally.services import jobs
from celltally.services.lookup import owned
from celltally.services.names import clean_name

UploadRole = Literal["image", "table", "labels", "plate_map", "masks", "nucleus_masks", "model"]
ZOption = Literal["max", "sharpest"] | PositiveInt
# failed: could not be read; unmatched: a point that became no label; skipped: no image;
# duplicate: imported before; note: anything else worth knowing.
NoteKind = Literal["failed", "unmatched", "skipped", "duplicate", "note"]
WHICH_WAY = (
    "Leica's names do not say whether U or V is the row, so nothing was imported. Look at the "
    "preview's wells. If they are right, give --no-swap-wells (over REST, swap_wells: false); "
    "if not, --swap-wells."
)


class ImportOptions(BaseModel, frozen=True):
    paths: list[Path] = []  # on the server's disk
    within: Path | None = None  # links that lead out of this folder are not followed
    labels: Path | None = None  # a file, or a folder of them
    folder_labels: bool = False  # each image is a crop, in a folder named for its stage
    detection_labels: bool = False  # a person, and no classifier, classified QuPath's detections
    plate_map: Path | None = None
    plate: str | None = None  # the name of the plate that all its wells are on
    masks: Path | None = None
    nucleus_masks: Path | None = None
    nucleus_channel: str | None = None  # a name, or a number from 1
    one_cell_per_image: bool = False
    z: ZOption = "max"
    pattern: str | None = None  # see `formats.own_pattern`
    swap_wells: bool | None = None  # whether Leica's U is the row; such names need an answer
    in_place: bool = False  # keep no copy of the pixels
    relink: bool = False  # import nothing: look under `paths` for what is read in place
    model: Path | None = None
    columns: dict[str, Role] = {}  # of a feature table, by heading; the others are recognised


class Note(NamedTuple):
    kind: NoteKind
    name: str
    message: str


@dataclass(frozen=True)
class Report:
    id: int
    created_at: float
    relinks: bool
    job: Job | None  # none while files are still being uploaded
    images: int
    cells: int
    note_counts: dict[str, int]
    notes: Sequence[ImportNote]  # failures first


def begin(session: Session, project: Project, user: User | None, options: ImportOptions) -> Import:
    if options.folder_labels:
        options = options.model_copy(update={"one_cell_per_image": True})
    if options.plate is not None:
        options = options.model_copy(update={"plate": clean_name(options.plate, "plate")})
    if options.pattern:
        OwnPattern(options.pattern)  # a faulty one is refused before any file is sent
    if options.in_place and not options.paths:
        raise InputError("Only a folder on the server's disk can be read in place.")
    row = Import(
        project_id=project.id,
        user_id=user.id if user else None,
        options=options.model_dump(mode="json"),
    )
    session.add(row)
    session.flush()
    return row


def server_folder(roots: Sequence[Path], folder: str) -> tuple[Path, Path]:
    """The folder that a person named in the browser, and the allowed root that holds it."""
    if not roots:
        raise ForbiddenError("To import from the server's disk, set CELLTALLY_IMPORT_ROOTS.")
    if "\0" in folder:
        raise InputError("That is not a folder's name.")
    resolved = [root.resolve() for root in roots]
    for root in resolved:
        if (typed := root / folder.strip()).drive not in {each.drive for each in (*roots, root)}:
            continue  # on Windows, resolving a network path would call whatever host it names
        path = typed.resolve()
        # Path.exists raises for a name that is too long, and where access is denied.
        if path.is_relative_to(root) and os.path.exists(path):  # noqa: PTH110
            return path, root
    raise NotFoundError(f"There is no such folder under {' or '.join(map(str, resolved))}.")


def get_import(session: Session, project: Project, import_id: int) -> Import:
    return owned(session, project, Import, import_id)


def check_open(session: Session, project: Project, import_id: int) -> None:
    if _job_of(session, get_import(session, project, import_id).id):
        raise ConflictError("This import has started. Begin another for more files.")


def check_wells(session: Session, project: Project, import_id: int, name: str) -> None:
    """Before an image is sent. The job checks a folder on the server, and a pattern's misfits."""
    options = ImportOptions(**get_import(session, project, import_id).options)
    is_settled = options.swap_wells is not None or options.pattern
    if not is_settled and parse_name(name.rpartition("/")[2]).scheme == LEICA_MATRIX:
        raise InputError(WHICH_WAY)


def uploaded(session: Session, project: Project, import_id: int, name: str) -> Upload:
    upload = session.get(Upload, (get_import(session, project, import_id).id, name))
    if upload is None:
        raise NotFoundError(f"This import has no file named “{name}”.")
    return upload


def pick_columns(
    session: Session, project: Project, import_id: int, columns: Mapping[str, Role]
) -> None:
    check_open(session, project, import_id)
    row = get_import(session, project, import_id)
    row.options = row.options | {"columns": dict(columns)}


def start(session: Session, project: Project, import_id: int) -> Job:
    started = _job_of(session, get_import(session, project, import_id).id)
    return started or jobs.enqueue(session, project, "import", import_id)


def add_notes(session: Session, import_id: int, notes: Iterable[Note]) -> None:
    if rows := [{"import_id": import_id, **note._asdict()} for note in notes]:
        session.execute(insert(ImportNote), rows)


def recent(session: Session, project: Project, limit: int = 10) -> list[int]:
    """The ids of the imports that were started, newest first."""
    query = select(Import.id).join(Job).where(Import.project_id == project.id, ~Import.deleted)
    return list(session.scalars(query.order_by(Import.id.desc()).limit(limit)))


def report(session: Session, project: Project, import_id: int, most: int | None = 500) -> Report:
    row = get_import(session, project, import_id)
    sizes = select(func.count(Image.block_id), func.coalesce(func.sum(Image.cell_count), 0))
    images, cells = session.execute(sizes.filter_by(import_id=row.id, project_id=project.id)).one()
    kinds = select(ImportNote.kind, func.count()).filter_by(import_id=row.id)
    order = (ImportNote.kind != "failed", ImportNote.kind != "unmatched", ImportNote.id)
    notes = select(ImportNote).filter_by(import_id=row.id).order_by(*order).limit(most)
    return Report(
        id=row.id,
        created_at=row.created_at,
        relinks=row.options.get("relink", False),
        job=_job_of(session, row.id),
        images=images,
        cells=cells,
        note_counts=dict(session.execute(kinds.group_by(ImportNote.kind)).all()),
        notes=session.scalars(notes).all(),
    )


def _job_of(session: Session, import_id: int) -> Job | None:
    return session.scalar(select(Job).filter_by(import_id=import_id))
