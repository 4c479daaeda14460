"""A layout beside the images that it is for: what each well holds, and what does not match."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from sqlalchemy.orm import Session

from celltally.db.tables import Project
from celltally.formats.folders.names import natural_key
from celltally.formats.plates.conditions import Condition
from celltally.formats.plates.plate_sheets import Key
from celltally.formats.wells import plate_shape, position
from celltally.services import layout, samples
from celltally.services.layout import Entries, Placement


@dataclass(frozen=True)
class Well:
    well: str
    condition: Condition
    images: int
    excluded: str | None


@dataclass(frozen=True)
class Plate:
    name: str | None  # None for the map of every plate, while no plate has images
    rows: int
    columns: int
    wells: list[Well]


@dataclass  # a frozen one takes several times as long to make
class LooseImage:
    id: int
    name: str
    condition: Condition


@dataclass(frozen=True)
class Folder:
    name: str
    images: list[LooseImage]


@dataclass(frozen=True)
class Overview:
    plates: list[Plate]
    folders: list[Folder]  # of the images on no plate
    without_images: list[str]  # in the layout
    without_entry: list[str]  # imaged, but given no treatment


def overview(session: Session, project: Project, entries: Entries) -> Overview:
    placed = layout.placement(session, project, entries)
    reasons = {(s.plate, s.well): s.excluded for s in samples.by_id(session, project).values()}
    plates = list(_plates(placed, reasons))
    images = [*placed.loose, *(image for images in placed.wells.values() for image in images)]
    used = set(map(placed.of_image, images))
    unused = [key.place for key in entries if key.place and key not in used]

    def untold(key: Key | None) -> bool:
        return placed.condition(key).treatment is None

    return Overview(
        plates,
        _folders(placed),
        [_name(p.name, w.well) for p in plates for w in p.wells if not w.images] + unused,
        [_name(*well) for well in sorted(placed.wells) if untold(placed.of_well(*well))]
        + [image.name for image in placed.loose if untold(placed.of_image(image))],
    )


def _name(plate: str | None, well: str) -> str:
    return f"{plate or ''} {well}".strip()


def _plates(placed: Placement, reasons: dict[Any, str | None]) -> Iterator[Plate]:
    listed, imaged = defaultdict(set), defaultdict(set)
    for key, condition in placed.conditions.items():
        if key.well and condition != Condition():
            listed[key.plate].add(key.well)
    for plate, well in placed.wells:
        imaged[plate].add(well)
    matched = set(placed.plates.values()) | ({None} if imaged else set())
    names: list[str | None] = [*imaged, *(listed.keys() - matched)]
    for name in sorted(names, key=lambda name: natural_key(name or "")):
        if name is not None and name in imaged:
            wells = [
                Well(
                    well,
                    placed.condition(placed.of_well(name, well)),
                    len(placed.wells.get((name, well), ())),
                    reasons.get((name, well)),
                )
                for well in imaged[name] | listed[placed.plates[name]]
            ]
        else:
            wells = [Well(w, placed.conditions[Key(name, w)], 0, None) for w in listed[name]]
        wells.sort(key=lambda well: position(well.well))
        yield Plate(name, *plate_shape(well.well for well in wells), wells)


def _folders(placed: Placement) -> list[Folder]:
    folders = defaultdict(list)
    for image in placed.loose:
        condition = placed.condition(placed.of_image(image))
        folders[layout.folder_of(image)].append(LooseImage(image.id, image.name, condition))
    return [Folder(place, folders[place]) for place in sorted(folders, key=natural_key)]
