"""What takes the room in the data folder, by kind and by project."""

import shutil
from collections import Counter
from dataclasses import dataclass
from typing import get_args

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from celltally.db.tables import Project
from celltally.services import entries
from celltally.services.installation import Installation
from celltally.storage.folder import Shelf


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
    for project_id, (shelf, key) in entries.owners(session.connection()):
        owned[project_id] += sizes[shelf].get(key, 0)
    projects = session.scalars(select(Project).filter_by(deleted_at=None).order_by(Project.name))
    disk = shutil.disk_usage(site.folder.root)
    return DiskUse(
        free=disk.free,
        total=disk.total,
        database=_database_size(session, site),
        shelves={shelf: sum(each.values()) for shelf, each in sizes.items()},
        projects=sorted(((each, owned[each.id]) for each in projects), key=lambda pair: -pair[1]),
    )


def _database_size(session: Session, site: Installation) -> int:
    if file := site.database.file:
        return sum(part.stat().st_size for part in file.parent.glob(f"{file.name}*"))
    return session.scalar(select(func.pg_database_size(func.current_database()))) or 0
