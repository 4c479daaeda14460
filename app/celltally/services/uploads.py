"""Files on their way in from a browser or a script, whole or in pieces."""

import re
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

from sqlalchemy import Select, exists, func, select
from sqlalchemy.orm import Session

from celltally.db.batches import in_batches
from celltally.db.tables import Import, Job, Project, Upload, User
from celltally.errors import ConflictError
from celltally.services import imports

T = TypeVar("T")


class Identity(NamedTuple):
    """By which a file is known again. `name` is only ever shown."""

    name: str
    role: imports.UploadRole
    size: int
    modified: str | None = None


def shown(name: str) -> str:
    return "/".join(part for part in re.split(r"[/\\\0]", name) if part.strip("."))


def record(
    session: Session, project: Project, import_id: int, file: Identity, key: str, received: int
) -> None:
    """Sending a file again replaces it."""
    imports.check_open(session, project, import_id)
    facts = file._replace(name=shown(file.name))._asdict()
    session.merge(Upload(import_id=import_id, key=key, received=received, **facts))


def key_to_continue(session: Session, import_id: int, file: Identity, offset: int) -> str:
    """A piece may come twice, as its answer can be lost. It may not leave a gap."""
    upload = session.get(Upload, (import_id, shown(file.name)))
    held = upload.received if upload and _is_same(upload, file) else 0
    if upload is None or offset > held:
        raise ConflictError(f"The server has {held:,} bytes of this file. Send it from there.")
    return upload.key


def take_over(
    session: Session, project: Project, user: User, import_id: int, files: Sequence[Identity]
) -> dict[str, int]:
    """Move here what this person has sent of these files to imports that never started.

    Returns how many bytes of each the server has, for those of which it has any.
    """
    imports.check_open(session, project, import_id)
    wanted, held = {shown(file.name): file for file in files}, {}
    for names in in_batches(list(wanted)):
        sent = _unstarted(select(Upload), project, user).where(Upload.name.in_(names))
        uploads = session.scalars(sent.order_by(Upload.received)).all()
        best = {u.name: u for u in uploads if u.modified and _is_same(u, wanted[u.name])}
        here = {u.name: u for u in uploads if u.import_id == import_id}
        for name, upload in best.items():
            if here.get(name, upload) is upload:
                upload.import_id, held[wanted[name].name] = import_id, upload.received
    return held


def count_unfinished(session: Session, project: Project, user: User) -> int:
    """A table whose columns were looked at and not imported is no interrupted upload."""
    counting = _unstarted(select(func.count()).select_from(Upload), project, user)
    return session.scalar(counting.where(Upload.role != "table", Upload.modified.is_not(None))) or 0


def _unstarted(query: Select[T], project: Project, user: User) -> Select[T]:
    theirs = query.join(Import).where(Import.project_id == project.id, Import.user_id == user.id)
    return theirs.where(~exists().where(Job.import_id == Import.id))


def _is_same(upload: Upload, file: Identity) -> bool:
    return (upload.role, upload.size, upload.modified) == (file.role, file.size, file.modified)
