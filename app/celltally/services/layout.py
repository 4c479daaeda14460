"""The experiment's layout. What people said is kept, so it also reaches images that come later."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import asdict, fields
from functools import cache
from itertools import chain, takewhile
from posixpath import splitext
from typing import Any, NamedTuple
from urllib.parse import unquote

from sqlalchemy import delete, exists, insert, select, update
from sqlalchemy.orm import Session

from celltally.db.plain import decoded, plain_rows
from celltally.db.tables import Image, LayoutEntry, Project, Sample
from celltally.formats.plates.backgrounds import with_backgrounds
from celltally.formats.plates.conditions import Condition, harmonised
from celltally.formats.plates.plate_sheets import Key
from celltally.services import samples
from celltally.services.names import folded

Entries = dict[Key, Condition]
FROM_FOLDERS = "/folders"  # stands for the plate in entries that no person gave
UNTOLD = Condition()
_PARTS = [part.name for part in fields(Condition)]


def condition_of(row: Sample) -> Condition:
    return Condition(*(getattr(row, part) for part in _PARTS))


def entries(session: Session, project: Project) -> Entries:
    return {key: condition for _, key, condition in _stored(session, project)}


def _stored(session: Session, project: Project) -> list[tuple[int, Key, Condition]]:
    """Thousands of crops have a few conditions, which are each made once."""
    columns = select(*(getattr(LayoutEntry, name) for name in ("id", *Key._fields, *_PARTS)))
    rows = plain_rows(session, columns.filter_by(project_id=project.id).order_by(LayoutEntry.id))
    made = cache(lambda parts: Condition(*[*parts[:-1], json.loads(parts[-1])]))
    return [(row[0], Key._make(row[1:4]), made(row[4:])) for row in rows]


def save(
    session: Session, project: Project, layout: Entries, images: Sequence["ImageRow"] = ()
) -> None:
    """Replace the whole layout. Give all the `images` if they have just been read.

    Rows stay for as long as their keys are in the layout's order, so a stroke writes only its own.
    """
    pairs = zip(_stored(session, project), layout.items(), strict=False)
    kept = [*takewhile(lambda pair: pair[0][1] == pair[1][0], pairs)]
    later = LayoutEntry.id > (kept[-1][0][0] if kept else 0)
    session.execute(delete(LayoutEntry).filter_by(project_id=project.id).where(later))
    if rows := [{"id": id_, **vars(new)} for (id_, _, old), (_, new) in kept if new != old]:
        session.execute(update(LayoutEntry), rows)
    added = [*layout.items()][len(kept) :]
    if rows := [{"project_id": project.id, **key._asdict(), **vars(c)} for key, c in added]:
        session.execute(insert(LayoutEntry).execution_options(render_nulls=True), rows)
    apply(session, project, layout, images)


def with_map(layout: Entries, new: Entries, imaged: Collection[str]) -> Entries:
    """A map replaces the plates that it names; if it names none, all of them."""
    named = {key.plate for key in new if key.well}
    places = {folded(key.place) for key in new if key.place}
    earlier = match_plates(imaged, layout)
    replaced = {
        earlier[p] for p, own in match_plates(imaged, new).items() if own == p or (p and own)
    }
    replaced = (replaced | named) - {None}

    def stays(key: Key) -> bool:
        if key.place:
            return not places if key.plate == FROM_FOLDERS else folded(key.place) not in places
        return None not in named and key.plate not in replaced

    return {key: condition for key, condition in layout.items() if stays(key)} | new


def on_plates(new: Entries, plates: Collection[str]) -> Entries:
    """Keep a map that names no plate to these."""
    return {
        key._replace(plate=plate) if key.well and key.plate is None else key: condition
        for plate in plates
        for key, condition in new.items()
    }


def for_plate(new: Entries, plate: str) -> Entries:
    """A person says which plate a map is of, whatever the map calls it."""
    if len({key.plate for key in new if key.well}) > 1:
        return new
    return {key._replace(plate=plate) if key.well else key: c for key, c in new.items()}


def imaged_plates(session: Session, project: Project) -> set[str]:
    imaged = select(Image.sample_id).filter_by(project_id=project.id)
    wells = select(Sample.plate).where(Sample.well.is_not(None), Sample.id.in_(imaged))
    return set(session.scalars(wells.distinct()))


def match_plates(imaged: Collection[str], layout: Entries) -> dict[str, str | None]:
    """For each plate with images, its name in the layout; None if only the common map applies."""
    named = {key.plate for key in layout if key.plate is not None}
    loosely = defaultdict(set)
    for name in named:
        loosely[_loose(name)].add(name)
    matches = {}
    for plate in imaged:
        # Harmony's folders are named `barcode__date`.
        guesses = (plate, plate.rpartition("/")[2], plate.partition("__")[0])
        found = next(filter(None, (loosely[_loose(guess)] for guess in guesses)), set())
        found = {plate} if plate in named else found - set(imaged)
        matches[plate] = min(found) if len(found) == 1 else None
    left = {key.plate for key in layout if key.well} - set(filter(None, matches.values()))
    if "" in matches and len(left) == 1:  # the files name no plate, and only one can be meant
        matches[""] = left.pop()
    return matches


def _loose(plate: str) -> str:
    """`Plate 1`, `plate_01` and `1` are alike, as are barcodes that lost their leading zeros."""
    words = re.findall(r"\d+|[^\W\d_]+", folded(plate).removeprefix("plate"))
    return " ".join(word.lstrip("0") or "0" for word in words) or plate


class ImageRow(NamedTuple):
    id: int
    name: str
    origin: str
    sample_id: int | None
    files: list[str]


def image_rows(session: Session, project: Project) -> list[ImageRow]:
    columns = select(Image.id, Image.name, Image.origin, Image.sample_id, Image.files)
    rows = plain_rows(session, columns.filter_by(project_id=project.id).order_by(Image.id))
    *facts, files = zip(*rows, strict=True) if rows else [()] * len(ImageRow._fields)
    return list(map(ImageRow._make, zip(*facts, decoded(files), strict=True)))


def _top_of(image: ImageRow) -> str:
    """The name of the folder that was imported, with its slash, where that is known."""
    root, found, rest = unquote(image.origin).rpartition(f"/{image.files[0]}")
    return f"{root.rpartition('/')[2]}/" if found and not rest else ""


def folder_of(image: ImageRow) -> str:
    return (_top_of(image) + image.name).rpartition("/")[0]


def own_key(image: Any) -> Key:
    """For what is set by hand. With the slash it fits no namesake in another folder."""
    return Key(place=f"/{image.name}")


class Placement:
    """Which entry of a layout speaks of which image."""

    def __init__(self, layout: Entries, images: Sequence[Any], known: Mapping[int, Sample]) -> None:
        spelled = dict(zip(layout, harmonised(list(layout.values())), strict=True))
        self.conditions, self.images = with_backgrounds(spelled), images
        self.wells: dict[tuple[str, str], list[Any]] = defaultdict(list)
        self.loose: list[Any] = []  # the images on no plate
        for image in images:
            sample = known.get(image.sample_id or 0)
            if sample and sample.well:
                self.wells[sample.plate, sample.well].append(image)
            else:
                self.loose.append(image)
        self.plates = match_plates({plate for plate, _ in self.wells}, layout)
        self._keys = self._image_keys([key for key in layout if key.place])

    def of_well(self, plate: str, well: str) -> Key | None:
        """Failing an entry of its own, that of its images, if they agree."""
        if (key := Key(self.plates.get(plate), well)) in self.conditions:
            return key
        keys = list(filter(None, map(self.of_image, self.wells.get((plate, well), ()))))
        agree = all(self.conditions[key] == self.conditions[keys[0]] for key in keys)
        return keys[0] if keys and agree else None

    def of_image(self, image: Any) -> Key | None:
        return self._keys.get(image.id)

    def _image_keys(self, keys: Sequence[Key]) -> dict[int, Key | None]:
        """What was set by hand for an image, or else what a table says of it or its folders."""
        own = {key.place: key for key in keys if key.plate is None and key.well is None}
        found = {image.id: own.get(f"/{image.name}") for image in self.images if own}
        if not all(str(key.place).startswith("/") for key in keys):
            places = {folded(key.place or ""): key for key in keys}
            for image in self.images:
                if not found.get(image.id):
                    found[image.id] = next(filter(None, map(places.get, _names_for(image))), None)
        return found

    def condition(self, key: Key | None) -> Condition:
        return self.conditions[key] if key else UNTOLD


def _names_for(image: ImageRow) -> Iterator[str]:
    """What a table may call an image or its folders, the most exact first."""
    top, names = _top_of(image), dict.fromkeys((image.name, *image.files))
    files = [[p for p in folded(top + name).split("/") if p not in ("", ".")] for name in names]
    stems = ([*path[:-1], splitext(path[-1])[0]] for path in files if path)
    folders = (files[0][:end] for end in range(len(files[0]) - 1, 0, -1))
    for path in chain(files, stems, folders):
        yield from ("/".join(path[start:]) for start in range(len(path)))


def placement(session: Session, project: Project, layout: Entries) -> Placement:
    return Placement(layout, image_rows(session, project), samples.by_id(session, project))


def apply(
    session: Session, project: Project, layout: Entries, images: Sequence[ImageRow] = ()
) -> None:
    """Give every well, and every image on no plate, what the layout says of it."""
    by_id = samples.by_id(session, project)
    placed, known = Placement(layout, images or image_rows(session, project), by_id), by_id.values()
    for sample in known:
        if sample.well:
            condition = placed.condition(placed.of_well(sample.plate, sample.well))
            for part in _PARTS:
                setattr(sample, part, getattr(condition, part))
    dishes = {repr(condition_of(sample)): sample for sample in known if not sample.well}
    given = [placed.condition(placed.of_image(image)) for image in placed.loose]
    distinct = {id(condition): condition for condition in given}
    dish_of = {own: _dish(session, project, each, dishes) for own, each in distinct.items()}
    moves = [
        {"id": image.id, "sample_id": dish_of[id(condition)]}
        for image, condition in zip(placed.loose, given, strict=True)
        if dish_of[id(condition)] != image.sample_id
    ]
    if moves:
        session.execute(update(Image), moves)
    unused = Sample.well.is_(None) & ~exists().where(Image.sample_id == Sample.id)
    session.execute(delete(Sample).where(Sample.project_id == project.id, unused))


def _dish(
    session: Session, project: Project, condition: Condition, dishes: dict[str, Sample]
) -> int | None:
    """Images on no plate that had the same done to them are one sample."""
    if condition == UNTOLD:
        return None
    if (name := repr(condition)) not in dishes:
        dishes[name] = Sample(project_id=project.id, **asdict(condition))
        session.add(dishes[name])
        session.flush()
    return dishes[name].id
