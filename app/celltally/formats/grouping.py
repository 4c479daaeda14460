"""Group files into fields by their names."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from celltally.formats.folders import SourceFile
from celltally.formats.names import DNA_STAINS, OVERLAYS, STAINS, NameParts, natural_key, parse_name
from celltally.formats.screening import Remark, screen

_Z_FOLDER = re.compile(r"(?:^|/)ZStep_(\d{1,9})$", re.IGNORECASE)
_STAIN_FOLDER = re.compile(
    rf"(?P<parent>(?:.*/)?)(?P<stain>{STAINS})(?P<below>/.*)?", re.IGNORECASE
)
_NOT_A_PLATE = re.compile(r"(?i:images?|data|TimePoint_\d+)|[A-P]\d\d?")


@dataclass(frozen=True)
class FieldFiles:
    """The files of one field. Files with the same channel name are that channel's z planes."""

    name: str  # of the first file
    files: tuple[SourceFile, ...]
    channel_names: tuple[str, ...] = ()  # one for each file; empty for a single file
    plate: str | None = None
    well: str | None = None
    site: int | None = None


@dataclass(frozen=True)
class Grouping:
    fields: list[FieldFiles]
    skipped: list[Remark]
    problems: list[Remark]


class _Member(NamedTuple):
    file: SourceFile
    root: str  # the imported folder, as two of them may hold the same names
    folder: str
    parts: NameParts


_Group = list[_Member]
_Run = tuple[str | None, ...]


def group_fields(files: Sequence[SourceFile]) -> Grouping:
    """Every file ends up in one field, skipped, or named in a problem. None is opened."""
    images, skipped, problems = screen(files)
    groups = [_without_overlays(group, skipped) for group in _groups(images)]
    usual = _usual_channels(groups)
    sound = []
    for group in groups:
        if fault := _fault(group, usual.get(_run(group), frozenset())):
            first, *others = (member.file.name for member in group)
            problems.append((first, fault))
            skipped.extend(
                (name, f"Left out with {first}, which has a problem.") for name in others
            )
        else:
            sound.append(group)
    return Grouping(sorted(_fields(sound), key=lambda f: natural_key(f.name)), skipped, problems)


def _groups(images: list[SourceFile]) -> list[_Group]:
    groups: dict[object, _Group] = defaultdict(list)
    for number, member in enumerate(_with_stain_folders([_member(f) for f in images])):
        parts = member.parts
        may_join = parts.channel or parts.z is not None
        key = (member.root, member.folder, parts.scheme, parts.field) if may_join else number
        groups[key].append(member)
    return [sorted(g, key=_channel_order) if len(g) > 1 else g for g in groups.values()]


def _member(file: SourceFile) -> _Member:
    folder, _, name = file.name.rpartition("/")
    parts, path = parse_name(name), file.path.as_posix()
    if step := _Z_FOLDER.search(folder):
        folder, parts = folder[: step.start()], replace(parts, z=int(step[1]))
    root = path.removesuffix(file.name) if path.endswith(f"/{file.name}") else ""
    return _Member(file, root, folder, parts)


def _with_stain_folders(members: list[_Member]) -> list[_Member]:
    """`GFP/` is a channel only beside a folder such as `DAPI/`. Otherwise it may be a cell line."""
    stains = {folder: _STAIN_FOLDER.fullmatch(folder) for folder in {m.folder for m in members}}
    beside: dict[str, set[str]] = defaultdict(set)
    for match in filter(None, stains.values()):
        beside[match["parent"]].add(match["stain"])
    parents = {p for p, names in beside.items() if len(names) > 1 and any(map(_is_dna, names))}
    channels = {f: match for f, match in stains.items() if match and match["parent"] in parents}
    return [_in_stain_folder(m, channels[m.folder]) if m.folder in channels else m for m in members]


def _in_stain_folder(member: _Member, match: re.Match[str]) -> _Member:
    parts = replace(member.parts, channel=member.parts.channel or match["stain"])
    return member._replace(folder=match["parent"] + (match["below"] or ""), parts=parts)


def _is_dna(channel: str) -> bool:
    return re.search(DNA_STAINS, channel, re.IGNORECASE) is not None


def _channel_order(member: _Member) -> tuple[int, bool, str, int, str]:
    parts = member.parts
    channel = (parts.channel_number or 0, not _is_dna(parts.channel), parts.channel.casefold())
    return *channel, parts.z or 0, member.file.name


def _without_overlays(group: _Group, skipped: list[Remark]) -> _Group:
    overlays = [m for m in group if re.fullmatch(OVERLAYS, m.parts.channel, re.IGNORECASE)]
    if len(overlays) == len(group):
        return group
    skipped.extend((m.file.name, "An overlay of channels that are read singly.") for m in overlays)
    return [member for member in group if member not in overlays]


def _run(group: _Group) -> _Run:
    """Fields that should have been imaged alike."""
    _, root, folder, parts = group[0]
    return root, folder, parts.scheme, parts.plate


def _channels(group: _Group) -> frozenset[str]:
    return frozenset(member.parts.channel.casefold() for member in group)


def _usual_channels(groups: list[_Group]) -> dict[_Run, frozenset[str]]:
    """For each run, the commonest set of two or more channels; if tied, the larger."""
    counts = Counter((_run(g), names) for g in groups if len(names := _channels(g)) > 1)
    return dict(sorted(counts, key=lambda key: (counts[key], len(key[1]), sorted(key[1]))))


def _fault(group: _Group, usual: frozenset[str]) -> str | None:
    if len({(m.parts.channel.casefold(), m.parts.z) for m in group}) < len(group):
        return "Two files are named as the same channel of this field. Keep one of them."
    if _channels(group) < usual:
        absent = ", ".join(sorted(usual - _channels(group))).upper()
        return f"The file for channel {absent} is missing: other fields in this folder have it."
    return "The file for a z plane is missing." if _lacks_a_plane(group) else None


def _lacks_a_plane(group: _Group) -> bool:
    """Stacks differ in depth from field to field, and a channel may have one plane only."""
    depths = Counter(m.parts.channel.casefold() for m in group if m.parts.z is not None)
    return len({depth for depth in depths.values() if depth > 1}) > 1


def _fields(groups: list[_Group]) -> list[FieldFiles]:
    spellings: dict[str, str] = {}
    fields = []
    for group, plate in zip(groups, _plates([group[0] for group in groups]), strict=True):
        channels = [member.parts.channel or "1" for member in group] if len(group) > 1 else []
        names = tuple(spellings.setdefault(name.casefold(), name) for name in channels)
        files, parts = tuple(member.file for member in group), group[0].parts
        fields.append(FieldFiles(files[0].name, files, names, plate, parts.well, parts.site))
    return fields


def _plates(firsts: list[_Member]) -> list[str | None]:
    """The plate in the name, else the folder; both, where folders repeat a plate's wells."""
    homes = defaultdict(set)
    for member in firsts:
        if well := member.parts.well:
            homes[_plate(member), well].add((member.root, _plate_folder(member.folder)))
    repeated = {plate for (plate, _), folders in homes.items() if len(folders) > 1}
    many_roots = len({member.root for member in firsts}) > 1
    return [
        (_long_plate(m, many_roots) if m.parts.well and plate in repeated else plate) or None
        for m, plate in zip(firsts, map(_plate, firsts), strict=True)
    ]


def _plate(member: _Member) -> str:
    return (member.parts.plate or _plate_folder(member.folder)) if member.parts.well else ""


def _long_plate(member: _Member, with_root: bool) -> str:
    root = _plate_folder(member.root).rpartition("/")[2] if with_root else ""
    return "/".join(filter(None, (root, _plate_folder(member.folder), member.parts.plate)))


def _plate_folder(folder: str) -> str:
    return "/".join(p for p in folder.split("/") if p and not _NOT_A_PLATE.fullmatch(p))
