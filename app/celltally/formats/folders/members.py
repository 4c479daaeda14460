"""What each image's name and folders say of it, taken together."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from celltally.formats.folders.folder_names import folder_facts, without_channel
from celltally.formats.folders.listing import SourceFile
from celltally.formats.folders.names import (
    DNA_STAINS,
    INCUCYTE,
    STAINS,
    UNTIMED,
    NameParts,
    parse_name,
)
from celltally.formats.folders.own_pattern import OwnPattern

_STAIN_FOLDER = re.compile(
    rf"(?P<parent>(?:.*/)?)(?P<stain>{STAINS})(?P<below>/.*)?", re.IGNORECASE
)
_NOTHING = folder_facts("")[1:]
_DNA = re.compile(DNA_STAINS, re.IGNORECASE)


class Member(NamedTuple):
    file: SourceFile
    root: str  # the imported folder, as two of them may hold the same names
    folder: str  # the same for all files of one field
    parts: NameParts


def members_of(images: Sequence[SourceFile], pattern: str | None, swap_wells: bool) -> list[Member]:
    own = OwnPattern(pattern) if pattern else None
    return _with_stain_folders([_member(file, own, swap_wells) for file in images])


def root_of(file: SourceFile) -> str:
    """With a slash at its end. An upload has none."""
    path = file.path.as_posix()
    return path.removesuffix(file.name) if path.endswith(f"/{file.name}") else ""


@lru_cache(maxsize=1_024)
def is_dna(channel: str) -> bool:
    return _DNA.search(channel) is not None


def _member(file: SourceFile, own: OwnPattern | None, swap_wells: bool) -> Member:
    root, (folder, _, name) = root_of(file), file.name.rpartition("/")
    if own and (fitted := own.parse(root + file.name)):
        above = fitted[0] - file.name.count("/")  # it may have read the imported folder's name too
        root = root.rsplit("/", above + 1)[0] + "/" if above > 0 else root
        folder, parts = "/".join(file.name.split("/")[: -1 - fitted[0]]), fitted[1]
    else:
        parts = parse_name(name, swap_wells)
    member = _with_folder_facts(Member(file, root, folder, parts))
    return _with_incucyte_folder(member) if parts.scheme == INCUCYTE else member


def _with_folder_facts(member: Member) -> Member:
    """The file's own name goes first. The imported folder may itself be one time point."""
    file, root, folder, parts = member
    facts, outer = folder_facts(folder), folder_facts(_last(root)).time
    if facts[1:] == _NOTHING and outer == UNTIMED:
        return member
    parts = parts._replace(
        time=next((time for time in (parts.time, facts.time) if time != UNTIMED), outer),
        well=parts.well or facts.well,
        site=facts.site if parts.site is None else parts.site,
        z=parts.z if facts.z is None else facts.z,
    )
    return Member(file, root, facts.folder, parts)


def _with_incucyte_folder(member: Member) -> Member:
    """Its channels are exported one at a time, each perhaps into a folder of its own."""
    root, (folder, channel) = member.root, without_channel(member.folder)
    if not channel and root:
        rest, channel = without_channel(_last(root))
        root = f"{root[: -1 - len(_last(root))]}{rest}/" if channel else root
    parts = member.parts._replace(channel=member.parts.channel or channel)
    return Member(member.file, root, folder, parts)


def _last(root: str) -> str:
    return root[:-1].rpartition("/")[2]


def _with_stain_folders(members: list[Member]) -> list[Member]:
    """`GFP/` is a channel only beside a folder such as `DAPI/`. Otherwise it may be a cell line."""
    stains = {folder: _STAIN_FOLDER.fullmatch(folder) for folder in {m.folder for m in members}}
    beside: dict[str, set[str]] = defaultdict(set)
    for match in filter(None, stains.values()):
        beside[match["parent"]].add(match["stain"])
    parents = {p for p, names in beside.items() if len(names) > 1 and any(map(is_dna, names))}
    channels = {f: match for f, match in stains.items() if match and match["parent"] in parents}
    return [_in_stain_folder(m, channels[m.folder]) if m.folder in channels else m for m in members]


def _in_stain_folder(member: Member, match: re.Match[str]) -> Member:
    parts = member.parts._replace(channel=member.parts.channel or match["stain"])
    return member._replace(folder=match["parent"] + (match["below"] or ""), parts=parts)
