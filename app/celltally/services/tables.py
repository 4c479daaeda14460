"""A feature table's rows as a project's images and cells."""

from collections import Counter
from collections.abc import Sequence

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from celltally.db.tables import Image, Project, Sample
from celltally.errors import InputError
from celltally.formats.features.row_facts import Place
from celltally.formats.plates.conditions import Condition, without_background
from celltally.formats.plates.plate_sheets import Key
from celltally.services import layout
from celltally.services.images import catalogue, in_project
from celltally.services.names import numbered
from celltally.storage.catalogue import Catalogue

NOT_BOTH = "A project holds images or feature tables, not both. Import it into another project."


def so_far(session: Session, project: Project) -> Catalogue:
    """The tables' cells so far. Refuses a project of images."""
    if not project.from_tables and session.scalar(select(exists().where(in_project(project)))):
        raise InputError(NOT_BOTH)
    return catalogue(session, project)


def image_names(
    session: Session, project: Project, table: str, places: Sequence[Place]
) -> list[str]:
    """As short as will tell them apart. Rows of no image are named for their well, or the table."""
    taken = set(session.scalars(select(Image.name).where(in_project(project))))
    uses = Counter(place.image for place in places)
    names = [_name(table, place, is_alone=uses[place.image] == 1) for place in places]
    if not taken.isdisjoint(names):  # CellProfiler numbers the images of every run from 1
        names = [name if name.startswith(table) else f"{table}/{name}" for name in names]
    return list(numbered(names, taken))


def _name(table: str, place: Place, is_alone: bool) -> str:
    if place.image and is_alone:
        return place.image
    where = (place.plate, place.well or place.condition.name)
    return "/".join(filter(None, (*where, place.image) if place.image else (table, *where)))


def on_plates(
    session: Session, project: Project, table: str, places: Sequence[Place]
) -> list[Place]:
    """Wells on no named plate are another plate's if the project has them with other cells."""
    held = session.execute(select(Sample, Image.files).join(Image).where(in_project(project))).all()
    wells = {(sample.plate, sample.well): sample for sample, _ in held if sample.well}
    fields = {(sample.plate, sample.well, files[0]) for sample, files in held}
    rivals = [p for p in places if _disagree(wells.get((p.plate, p.well)), p.condition)]
    if named := next((place for place in rivals if place.plate), None):
        raise InputError(
            f"{named.plate} {named.well} has another treatment in the project than in this table. "
            "Name another plate, or ignore the column."
        )
    if not (rivals or any(("", p.well, p.image) in fields for p in places if not p.plate)):
        return list(places)
    name = next(numbered([table], {plate for plate, _ in wells}))
    return [place._replace(plate=place.plate or name) if place.well else place for place in places]


def _disagree(sample: Sample | None, condition: Condition) -> bool:
    held = layout.condition_of(sample) if sample else Condition()
    names = {held.name, without_background(held).name}  # the table has it in another column
    folded = {name.casefold() for name in names if name}
    return bool(folded and condition.name and condition.name.casefold() not in folded)


def add_conditions(session: Session, project: Project, places: dict[str, Place]) -> None:
    """Put the treatments of these images, by name, in the project's plate map."""
    new = {
        Key(p.plate or None, p.well) if p.well else Key(place=f"/{name}"): p.condition
        for name, p in places.items()
        if p.condition != Condition()
    }
    if new:
        layout.save(session, project, layout.entries(session, project) | new)
