"""Which images show the same place at other time points, and so the same cells."""

import re
from collections.abc import Hashable

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from celltally.db.tables import Image, Project, Sample
from celltally.learning.held_out import FEWEST_GROUPS
from celltally.services import timeline
from celltally.services.images import in_project
from celltally.storage.catalogue import Ints

TIME_IN_NAME = re.compile(r"(?<![a-z])(t|tp|time|timepoint|frame)[ _-]?\d+", re.IGNORECASE)


def held_out_together(session: Session, project: Project, entries: Ints) -> Ints:
    """A group for each of these entries of the catalogue: the first entry of its position."""
    if not timeline.has_several(session, project):
        return entries
    query = select(Image.name, Image.sample_id, Sample.well, Image.site).outerjoin(Sample)
    rows = session.execute(query.where(in_project(project)).order_by(Image.id))
    firsts: dict[Hashable, int] = {}
    first = [firsts.setdefault(_position(*row), entry) for entry, row in enumerate(rows)]
    groups: Ints = np.array(first, np.int64)[entries]
    # With too few groups single cells are held out, which would be more flattering still.
    return groups if len(np.unique(groups)) >= FEWEST_GROUPS else entries


def _position(name: str, sample_id: int | None, well: str | None, site: int | None) -> Hashable:
    return (sample_id, site) if well else TIME_IN_NAME.sub("", name)
