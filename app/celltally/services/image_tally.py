"""How many cells of each stage one image has, with a few of each to look at."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import chain

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from celltally.db.tables import Cell, Image, Project, Stage
from celltally.services import stages
from celltally.services.cells import CellReader
from celltally.storage.folder import DataFolder
from celltally.storage.scores import NO_STAGE

EXAMPLES = 4


@dataclass(frozen=True)
class Share:
    stage: Stage | None
    count: int
    examples: list[Cell]


def tally(
    session: Session, folder: DataFolder, project: Project, image: Image, blind: Collection[int]
) -> list[Share]:
    """The stages that occur, in their order, and last the cells that have none.

    A cell in `blind` is among those: in a crop, the one count would give its stage away.
    """
    listed = stages.list_stages(session, project)
    ids = CellReader(session, folder, project).stage_ids(image)
    hidden = select(Cell.position).where(Cell.image_id == image.id, Cell.id.in_(blind))
    ids[[at for at in session.scalars(hidden) if at is not None]] = NO_STAGE
    known = np.isin(ids, [stage.id for stage in listed])
    found = [
        (stage, np.flatnonzero(ids == stage.id if stage else ~known)) for stage in (*listed, None)
    ]
    spread = [own[:: len(own) // EXAMPLES or 1][:EXAMPLES].tolist() for _, own in found]
    wanted = select(Cell).where(Cell.image_id == image.id, Cell.position.in_([*chain(*spread)]))
    cells = {cell.position: cell for cell in session.scalars(wanted)}
    return [
        Share(stage, len(own), [cells[at] for at in some if at in cells])
        for (stage, own), some in zip(found, spread, strict=True)
        if len(own)
    ]
