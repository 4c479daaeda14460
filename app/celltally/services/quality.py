"""Fields that look wrong, and the images and wells that a person left out of the counts."""

from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from celltally.db.plain import decoded, plain_rows
from celltally.db.tables import Image, ImageSet, Project, Sample
from celltally.errors import InputError, NotFoundError
from celltally.imaging.quality import flag_fields
from celltally.services import images, painting, samples

REASON_LENGTH = 300


def flags(session: Session, project: Project) -> dict[int, list[str]]:
    """By image id, for the flagged images only. A flag excludes nothing."""
    if project.from_tables:
        return {}
    columns = select(Image.set_id, Image.id, Image.quality, Image.cell_count)
    sets = defaultdict(list)
    for row in plain_rows(session, columns.where(images.in_project(project))):
        sets[row[0]].append(row)
    recipes = select(ImageSet.id, ImageSet.recipe).filter_by(project_id=project.id)
    channels = {id_: recipe.get("nucleus_channel") for id_, recipe in session.execute(recipes)}
    flagged: dict[int, list[str]] = {}
    for set_id, members in sets.items():
        _, ids, texts, cells = zip(*members, strict=True)
        found = flag_fields(decoded(texts), cells, channels.get(set_id or 0) or 0)
        flagged |= {id_: names for id_, names in zip(ids, found, strict=True) if names}
    return dict(sorted(flagged.items()))


def exclusions(session: Session, project: Project) -> dict[int, str]:
    """By image id, why it is left out of the counts: its own reason, or else its well's."""
    reason = func.coalesce(Image.excluded, Sample.excluded)
    query = select(Image.id, reason).outerjoin(Sample).where(images.in_project(project))
    rows = session.execute(query.where(reason.is_not(None)).order_by(Image.id))
    return {row.id: row[1] for row in rows}


def exclude_image(session: Session, project: Project, image_id: int, reason: str | None) -> None:
    """With no reason, include it again."""
    images.get_image(session, project, image_id).excluded = _cleaned(reason)


def exclude_wells(
    session: Session, project: Project, plate: str | None, wells: Sequence[str], reason: str | None
) -> None:
    """With no reason, include them again. `plate` is needed only where there are several."""
    imaged = select(Image.sample_id).where(images.in_project(project))
    ids = set(session.scalars(imaged))
    known = {(s.plate, s.well): s for s in samples.by_id(session, project).values() if s.id in ids}
    plates = {name for name, well in known if well}
    if plate is None and len(plates) > 1:
        raise InputError("The project has several plates. Name one.")
    plate = min(plates, default="") if plate is None else plate
    for well in painting.wells_named(wells):
        if (plate, well) not in known:
            raise NotFoundError(f"{plate} {well} has no images.".strip())
        known[plate, well].excluded = _cleaned(reason)


def _cleaned(reason: str | None) -> str | None:
    if reason is None:
        return None
    text = " ".join(reason.split())
    if not text or len(text) > REASON_LENGTH or not text.isprintable():
        raise InputError(f"Give a reason in plain text, of at most {REASON_LENGTH} characters.")
    return text
