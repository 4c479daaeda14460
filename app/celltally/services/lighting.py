"""An image with too few cells to show how it was lit takes that from the others of its folder."""

import re
from collections.abc import Hashable, Iterator
from dataclasses import replace

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from celltally.db.plain import plain_rows
from celltally.db.tables import Image, Project
from celltally.learning.lighting import COMPANIONS, FEWEST_COMPANIONS, company_sources
from celltally.services.images import in_project
from celltally.storage.catalogue import Catalogue, Ints
from celltally.storage.folder import DataFolder

_UPLOADED = re.compile(r"/uploads/[0-9a-f]{32}$")


def lit(session: Session, folder: DataFolder, project: Project, catalogue: Catalogue) -> Catalogue:
    """The project's whole catalogue, as a model must see it."""
    sparse = (catalogue.counts > 0) & (catalogue.counts < FEWEST_COMPANIONS)
    if not (sparse.any() and (sources := company_sources(catalogue.columns(folder)))):
        return catalogue
    company = np.full((len(sparse), len(sources)), np.nan, np.float32)
    for entries in _folders(session, project):
        if len(wanting := entries[sparse[entries]]):
            some = catalogue.cells_of(entries, 1 + catalogue.counts[entries].sum() // COMPANIONS)
            cells = catalogue.features(folder, some, [*sources.values()])
            company[wanting] = np.median(cells, axis=0)
    return replace(catalogue, borrowed=dict(zip(sources, company.T, strict=True)))


def _folders(session: Session, project: Project) -> Iterator[Ints]:
    """The catalogue's entries for each, by name, so that the order of importing does not matter."""
    query = select(Image.name, Image.origin, Image.import_id, Image.set_id)
    rows = plain_rows(session, query.where(in_project(project)).order_by(Image.id))
    folders: dict[Hashable, list[int]] = {}
    for entry in sorted(range(len(rows)), key=rows.__getitem__):
        name, origin, import_id, set_id = rows[entry]
        path = name if _UPLOADED.search(origin) else origin
        # Of files that were uploaded with no folder, it is only known that they came together.
        folders.setdefault((set_id, path.rpartition("/")[0] or import_id), []).append(entry)
    return map(np.array, folders.values())
