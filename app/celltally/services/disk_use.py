"""What takes the room in the data folder, by kind and by project."""

import shutil
from collections import Counter
from dataclasses import dataclass
from typing import Any, get_args

from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session

from celltally.db.tables import (
    Block,
    Image,
    Import,
    Model,
    Project,
    ScoreFile,
    SketchFile,
    Snapshot,
    Upload,
)
from celltally.services.installation import Installation
from celltally.storage.folder import Shelf

OWNERS: list[tuple[Shelf, Select[Any, Any]]] = [
    ("uploads", select(Import.project_id, Upload.key).join_from(Upload, Import)),
    ("pixels", select(Image.project_id, Image.pixels_key)),
    ("blocks", select(Block.project_id, Block.key)),
    ("descriptions", select(Block.project_id, Block.descriptions_key)),
    ("models", select(Model.project_id, Model.key)),
    ("models", select(Project.id, Project.inherited_key)),
    ("scores", select(Model.project_id, ScoreFile.key).join_from(ScoreFile, Model)),
    ("sketches", select(SketchFile.project_id, SketchFile.key)),
    ("snapshots", select(Snapshot.project_id, Snapshot.key)),
]


@dataclass(frozen=True)
class DiskUse:
    """In bytes."""

    free: int
    total: int
    database: int
    shelves: dict[Shelf, int]
    projects: list[tuple[Project, int]]  # the largest first


def measure(session: Session, site: Installation) -> DiskUse:
    sizes = {shelf: site.folder.sizes(shelf) for shelf in get_args(Shelf)}
    owned: Counter[int] = Counter()
    for shelf, owners in OWNERS:
        for project_id, key in session.execute(owners.distinct()):
            owned[project_id] += sizes[shelf].get(key, 0)
    projects = session.scalars(select(Project).filter_by(deleted_at=None).order_by(Project.name))
    disk = shutil.disk_usage(site.folder.root)
    return DiskUse(
        free=disk.free,
        total=disk.total,
        database=_database_size(session, site),
        shelves={shelf: sum(entries.values()) for shelf, entries in sizes.items()},
        projects=sorted(((each, owned[each.id]) for each in projects), key=lambda pair: -pair[1]),
    )


def _database_size(session: Session, site: Installation) -> int:
    if file := site.database.file:
        return sum(part.stat().st_size for part in file.parent.glob(f"{file.name}*"))
    return session.scalar(select(func.pg_database_size(func.current_database()))) or 0
