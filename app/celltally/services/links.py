"""The state of the images that are read in place."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Literal, NamedTuple

from sqlalchemy import select
from sqlalchemy.orm import Session

from celltally.db.tables import Image, Project
from celltally.storage.links import Link, stamp_of

EXAMPLES = 20


class Linked(NamedTuple):
    id: int
    name: str
    digest: str  # of its files' bytes
    link: Link
    fault: Literal["missing", "changed"] | None


@dataclass(frozen=True)
class Status:
    images: int
    missing: int
    changed: int  # by size or date; relinking compares the bytes
    examples: list[str]  # the paths at which the first of them were


def linked_images(session: Session, project: Project) -> Iterator[Linked]:
    """It asks the disk about every file, so not in a write transaction."""
    query = select(Image.id, Image.name, Image.digest, Image.link).order_by(Image.id)
    stamp = cache(stamp_of)  # one file may hold many images
    for id_, name, digest, saved in session.execute(
        query.where(Image.project_id == project.id, Image.link.is_not(None))
    ).all():
        link = Link.from_json(saved or {})
        now = [stamp(file.path) for file in link.files]
        same = now == [(file.size, file.modified) for file in link.files]
        yield Linked(id_, name, digest, link, None if same else _fault(None in now))


def status(session: Session, project: Project) -> Status:
    linked = list(linked_images(session, project))
    faults = [image.fault for image in linked]
    paths = dict.fromkeys(image.link.files[0].path for image in linked if image.fault)
    examples = [path.encode(errors="replace").decode() for path in list(paths)[:EXAMPLES]]
    return Status(len(linked), faults.count("missing"), faults.count("changed"), examples)


def _fault(is_missing: bool) -> Literal["missing", "changed"]:
    return "missing" if is_missing else "changed"
