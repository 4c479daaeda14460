"""Change the layout by hand: some wells, or some images that are on no plate."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from sqlalchemy.orm import Session

from celltally.db.tables import Project
from celltally.errors import InputError, NotFoundError
from celltally.formats.plates.conditions import UNTREATED, Condition, with_role
from celltally.formats.plates.doses import clean_unit, split_name
from celltally.formats.plates.plate_sheets import Key, check_length
from celltally.formats.wells import parse_wells
from celltally.services import layout
from celltally.services.names import clean_name, folded

Changes = Mapping[str, Any]  # parts of a `Condition`; those left out stay as they are


def wells_named(texts: Sequence[str]) -> list[str]:
    wells: dict[str, None] = {}
    for text in dict.fromkeys(texts):
        if not (found := parse_wells(text)):
            raise InputError(f"{text[:60]!r} is not a well. Write it like B02.")
        wells |= dict.fromkeys(found)
    return list(wells)


def paint_wells(
    session: Session,
    project: Project,
    plates: Sequence[str | None] | None,
    wells: Sequence[str],
    changes: Changes,
) -> None:
    """With no `plates`, on all. The plate None is the map for those that have none of their own."""
    entries, changes = layout.entries(session, project), _cleaned(changes)
    placed, wells = layout.placement(session, project, entries), wells_named(wells)
    if plates is None:
        named = {key.plate for key in entries if key.well} - set(placed.plates.values())
        plates = [*placed.plates, *named] or [None]
    check_length(len(plates) * len(wells))
    common = {key: c for key, c in entries.items() if key.well and key.plate is None}
    for plate in dict.fromkeys(plates):
        own = plate if plate is None else placed.plates.get(plate) or plate
        if own is not None and own in placed.plates and placed.plates[own] is None:
            entries |= layout.on_plates(common, [own])  # it parts from the common map
        for well in wells:
            inherited = placed.of_well(plate, well) if plate is not None else None
            before = entries.get(Key(own, well)) or placed.condition(inherited)
            entries[Key(own, well)] = _changed(before, changes)
    layout.save(session, project, entries, placed.images)


def paint_images(
    session: Session,
    project: Project,
    image_ids: Collection[int],
    folders: Collection[str],
    changes: Changes,
) -> None:
    entries, changes = layout.entries(session, project), _cleaned(changes)
    placed = layout.placement(session, project, entries)
    homes = {image.id: layout.folder_of(image) for image in placed.loose}
    image_ids, folders = set(image_ids), set(folders)
    if not (image_ids <= homes.keys() and folders <= set(homes.values())):
        raise NotFoundError("There is no such image or folder among those on no plate.")
    after: dict[int, Condition] = {}  # by the identity of what they had, which many share
    for image in placed.loose:
        if image.id in image_ids or homes[image.id] in folders:
            before = placed.condition(placed.of_image(image))
            if id(before) not in after:
                after[id(before)] = _changed(before, changes)
            entries[layout.own_key(image)] = after[id(before)]
    layout.save(session, project, entries, placed.images)


def _cleaned(changes: Changes) -> Changes:
    """`Noc 100 nM` may be typed as the treatment."""
    cleaned = dict(changes)
    for part in ("treatment", "unit", "replicate"):
        if cleaned.get(part) is not None:
            cleaned[part] = clean_name(cleaned[part], part)
    name, number, unit = split_name(cleaned.get("treatment") or "")
    if number.replace(".", "", 1).isdecimal() and cleaned.get("dose") is None:
        cleaned |= {"treatment": name, "dose": float(number), "unit": unit}
    if cleaned.get("unit"):
        cleaned["unit"] = clean_unit(cleaned["unit"])
    return cleaned


def _changed(before: Condition, changes: Changes) -> Condition:
    """Another treatment takes over neither the dose nor the role of the one that it replaces."""
    old = "" if (before.treatment, before.dose) == (UNTREATED, 0) else before.treatment
    if old and folded(changes.get("treatment", old) or "") != folded(old):
        before = replace(before, dose=None, unit=None, role=None)
    if "dose" in changes and before.role != "positive":
        before = replace(before, role=None)
    if changes.get("treatment", "") is None:
        before = replace(before, dose=None, role=None, extra={})
    return with_role(replace(before, **changes))
