"""Which images are too alike to test a model on each other, and so are held out together.

They are a position's time points, and the crops of one picture.
"""

import re
from collections.abc import Hashable, Iterable

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from celltally.db.plain import plain_rows
from celltally.db.tables import Image, Project, Sample
from celltally.learning.held_out import FEWEST_GROUPS
from celltally.services import timeline
from celltally.services.images import in_project
from celltally.storage.catalogue import Catalogue, Ints, grouped

TIME_IN_NAME = re.compile(r"(?<![a-z])(t|tp|time|timepoint|frame)[ _-]?\d+", re.IGNORECASE)
# A numbered picture and a crop's number in it: `slide3-007.png`, `slide3_cell7.tif`.
CROP_NAME = re.compile(r"(\D*\d.*?)[ _-](?:(?:cell|crop|object|roi)[ _-]?)?\d+\.\w+", re.IGNORECASE)


def held_out_together(
    session: Session, project: Project, catalogue: Catalogue, entries: Ints, stages: Ints
) -> Ints:
    """For labels in these entries of the catalogue, a group each: one of its images' entries."""
    if timeline.has_several(session, project):
        groups = _positions(session, project)[entries]
        # With too few groups single cells are held out, which would be more flattering still.
        return groups if _several(groups) else entries
    if not (catalogue.counts[entries] == 1).any():
        return entries
    groups = _pictures(session, project, catalogue, entries)
    for _, own in grouped(stages):
        if not _several(groups[own]):  # the names may be the stage's: `G2_7.png`
            groups[own] = entries[own]
    return groups


def _positions(session: Session, project: Project) -> Ints:
    query = select(Image.name, Image.sample_id, Sample.well, Image.site).outerjoin(Sample)
    rows = session.execute(query.where(in_project(project)).order_by(Image.id))
    return _firsts(
        (sample, site) if well else TIME_IN_NAME.sub("", name) for name, sample, well, site in rows
    )


def _pictures(session: Session, project: Project, catalogue: Catalogue, entries: Ints) -> Ints:
    names = plain_rows(session, select(Image.name).where(in_project(project)).order_by(Image.id))

    def picture(entry: int) -> Hashable:
        crop = CROP_NAME.fullmatch(names[entry][0].rpartition("/")[2])  # folders may be stages
        return crop[1] if crop and catalogue.counts[entry] == 1 else entry

    return entries[_firsts(map(picture, entries.tolist()))]


def _firsts(keys: Iterable[Hashable]) -> Ints:
    """Where each key first stands."""
    firsts: dict[Hashable, int] = {}
    return np.array([firsts.setdefault(key, at) for at, key in enumerate(keys)], np.int64)


def _several(groups: Ints) -> bool:
    return len(np.unique(groups)) >= FEWEST_GROUPS
