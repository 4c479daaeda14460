"""What the names of folders say: the time, z plane, well and site, the plate or the condition."""

import re
from collections.abc import Collection
from functools import lru_cache
from typing import NamedTuple

from celltally.formats.folders.names import INCUCYTE_CHANNELS, SITE_WORDS, TIME_WORDS, Time
from celltally.formats.plates.conditions import Condition, harmonised, with_role
from celltally.formats.plates.doses import clean_unit, split_name
from celltally.formats.wells import parse_well

_Z = re.compile(r"(?:^|/)ZStep_(\d{1,9})$", re.IGNORECASE)
_TIME = re.compile(rf"(?:(?P<from_one>TimePoint_)|{TIME_WORDS})(?P<number>\d{{1,9}})")
_SITE = re.compile(rf"{SITE_WORDS}(\d{{1,9}})")
# Padded or announced, because a folder `G1` is mostly a stage.
_WELL = re.compile(r"([A-P](?:[01]\d|2[0-4]))|(?i:well[ _-]?([a-z]{1,2}\d\d?))")
_PLAIN = re.compile(
    r"(?i:images?|data|ZStep_\d+|r\d\dc\d\d|(?:slide|chamber|field)(?:--[A-Z]\d+)+)|[A-P]\d\d?"
)
_CHANNEL_WORD = re.compile(rf"(?i)(?<![^ _./-])(?:{INCUCYTE_CHANNELS})(?![^ _./-])")
_REPLICATE = re.compile(r"(?i)(?:^|[ _-])(?:bio)?rep(?:licate|eat)?[ _-]?(\d{1,3})$")


class FolderFacts(NamedTuple):
    folder: str  # without that of the z plane
    z: int | None
    time: Time
    well: str | None
    site: int | None


@lru_cache(maxsize=4_096)
def folder_facts(folder: str) -> FolderFacts:
    """Of several folders that say the same kind of thing, the nearest counts."""
    time, well, site, step = Time(), None, None, _Z.search(folder)
    for name in folder.split("/"):
        if match := _TIME.fullmatch(name):
            number = int(match["number"])
            time = Time(max(number - 1, 0)) if match["from_one"] else Time(moment=number)
        elif match := _SITE.fullmatch(name):
            site = int(match[1])
        elif match := _WELL.fullmatch(name):
            well = parse_well(match[1] or match[2])
    rest, z = (folder[: step.start()], int(step[1])) if step else (folder, None)
    return FolderFacts(rest, z, time, well, site)


@lru_cache(maxsize=4_096)
def plate_folder(folder: str) -> str:
    """The path without the folders that every plate has."""
    return "/".join(name for name in folder.split("/") if name and not _is_structure(name))


@lru_cache(maxsize=4_096)
def without_channel(folder: str) -> tuple[str, str]:
    """The path without the last word that names one of an Incucyte's channels, and that word."""
    words = list(_CHANNEL_WORD.finditer(folder))
    if not words:
        return folder, ""
    names = (folder[: words[-1].start()] + folder[words[-1].end() :]).split("/")
    return "/".join(filter(None, (name.strip(" _.-") for name in names))), words[-1][0]


def folder_conditions(folders: Collection[str]) -> dict[str, Condition]:
    """What tells these folders apart is their treatment, and `rep2` their replicate."""
    paths = {folder: _telling(folder) for folder in folders}
    shared = set.intersection(*(set(names) for names, _ in paths.values())) if paths else set()
    conditions = {
        folder: with_role(_condition(" ".join(own), replicate))
        for folder, (names, replicate) in paths.items()
        if (own := [name for name in names if name not in shared])
    }
    if len({condition.name for condition in conditions.values()}) < 2:
        return {}
    return dict(zip(conditions, harmonised(list(conditions.values())), strict=True))


def _is_structure(name: str) -> bool:
    return any(pattern.fullmatch(name) for pattern in (_PLAIN, _TIME, _SITE, _WELL))


def _telling(folder: str) -> tuple[list[str], str | None]:
    names, replicate = [], None
    for name in folder.split("/"):
        if match := _REPLICATE.search(name):
            name, replicate = name[: match.start()], str(int(match[1]))
        if name and (not _is_structure(name) or re.fullmatch(r"[A-P]\d", name)):
            names.append(name)
    return names, replicate


def _condition(text: str, replicate: str | None) -> Condition:
    name, amount, unit = split_name(text)
    if not re.fullmatch(r"\d{1,9}(\.\d{1,9})?", amount):
        return Condition(text, replicate=replicate)
    return Condition(name, float(amount), clean_unit(unit), replicate=replicate)
