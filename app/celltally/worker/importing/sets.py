"""Sort an import's images into sets that are measured with one ruler."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from celltally.db.tables import Image, ImageSet, Sample
from celltally.imaging.segmentation.sets import assign_sets
from celltally.worker.run import Run


def sort_into_sets(run: Run, import_id: int) -> None:
    with run.read() as session:
        new = select(Image, Sample).outerjoin(Sample).where(Image.import_id == import_id)
        kinds = defaultdict(list)
        for image, sample in session.execute(new.where(Image.set_id.is_(None)).order_by(Image.id)):
            kinds[_kind(image)].append((image, sample.plate if sample and sample.well else None))
        sets = select(ImageSet).filter_by(project_id=run.job.project_id).order_by(ImageSet.id)
        existing = session.scalars(sets).all()
    for kind, members in kinds.items():
        known = [image_set for image_set in existing if _kind(image_set) == kind]
        images, plates = zip(*members, strict=True)
        indices, profiles = assign_sets(
            [i.survey for i in images], plates, [s.profile for s in known]
        )
        with run.write() as session:
            known += _add_sets(session, images[0], profiles)
            places = zip(images, indices, strict=True)
            session.execute(update(Image), [{"id": i.id, "set_id": known[n].id} for i, n in places])


def _kind(thing: Image | ImageSet) -> tuple[object, ...]:
    return len(thing.channels), thing.dtype, thing.colour, thing.one_cell


def _add_sets(session: Session, like: Image, profiles: Sequence[dict[str, Any]]) -> list[ImageSet]:
    kind = {name: getattr(like, name) for name in ("channels", "dtype", "colour", "one_cell")}
    sets = [ImageSet(project_id=like.project_id, profile=profile, **kind) for profile in profiles]
    session.add_all(sets)
    session.flush()
    return sets
