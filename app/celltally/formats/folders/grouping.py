"""Group files into fields by their names."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from celltally.formats.folders.folder_names import plate_folder
from celltally.formats.folders.index_files import Index
from celltally.formats.folders.index_finding import Depth, Indexes, find_indexes
from celltally.formats.folders.listing import SourceFile
from celltally.formats.folders.members import Member, is_dna, members_of
from celltally.formats.folders.names import (
    OVERLAYS,
    PROTEINS,
    TYPED,
    UNTIMED,
    Time,
    natural_key,
    stem_of,
)
from celltally.formats.folders.screening import CONTAINERS, Remark, screen

AN_INDEX = "The imager's index: read for the plate, the channels and the pixel size."
LINES_OR_CHANNELS = (
    "The fluorescent proteins in these names could be channels or cell lines. For channels, give "
    "the pattern {pattern}. For cell lines, put each in a folder of its own."
)
_PROTEIN = re.compile(PROTEINS, re.IGNORECASE)
_OVERLAY = re.compile(OVERLAYS, re.IGNORECASE)


@dataclass(frozen=True)
class FieldFiles:
    """The files of one field. Files with the same channel name are that channel's z planes."""

    name: str  # of the first file
    files: tuple[SourceFile, ...]
    channel_names: tuple[str, ...] = ()  # one for each file; empty for a single file
    plate: str | None = None
    well: str | None = None
    site: int | None = None
    time: Time = UNTIMED
    scheme: str = ""
    channels: tuple[str, ...] = ()  # each once, if the names or an index say them
    indexed: bool = False  # the channels are an index's, which goes before the files' own
    pixel_size_um: float | None = None  # from an index


@dataclass(frozen=True)
class Grouping:
    fields: list[FieldFiles]
    skipped: list[Remark]
    problems: list[Remark]
    notes: list[Remark] = field(default_factory=list)


_Group = list[Member]
_Run = tuple[str | None, ...]


def group_fields(
    files: Sequence[SourceFile],
    pattern: str | None = None,
    swap_wells: bool = False,
    index_depth: Depth = "whole",
) -> Grouping:
    """Every file ends up in one field, skipped, or named in a problem. No image is opened."""
    images, skipped, problems = screen(files)
    members = members_of(images, pattern, swap_wells)
    indexes = find_indexes(files, members, index_depth)
    skipped = [(name, AN_INDEX if name in indexes.used else why) for name, why in skipped]
    groups = [_without_overlays(group, skipped) for group in _groups(members)]
    usual = _usual_channels(groups)
    sound = []
    for group in groups:
        if fault := _fault(group, usual.get(_run(group), frozenset())):
            first, *others = (member.file.name for member in group)
            problems.append((first, fault))
            skipped.extend(
                (name, "Left out with its field, which has a problem.") for name in others
            )
        else:
            sound.append(group)
    fields = sorted(_fields(sound, indexes), key=lambda f: natural_key(f.name))
    return Grouping(fields, skipped, problems, indexes.faults)


def _groups(members: list[Member]) -> list[_Group]:
    groups: dict[object, _Group] = defaultdict(list)
    for number, member in enumerate(members):
        parts = member.parts
        is_whole = member.file.name.lower().endswith(CONTAINERS)
        may_join = (parts.channel or parts.z is not None) and not is_whole
        key = (member.root, member.folder, parts.scheme, parts.field) if may_join else number
        groups[key].append(member)
    return [sorted(g, key=_channel_order) if len(g) > 1 else g for g in groups.values()]


def _channel_order(member: Member) -> tuple[int, bool, str, int, str]:
    parts = member.parts
    channel = (parts.channel_number or 0, not is_dna(parts.channel), parts.channel.casefold())
    return *channel, parts.z or 0, member.file.name


def _without_overlays(group: _Group, skipped: list[Remark]) -> _Group:
    if len(group) == 1:
        return group
    overlays = [m for m in group if _OVERLAY.fullmatch(m.parts.channel)]
    if len(overlays) in (0, len(group)):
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
    counts = Counter(
        (_run(g), names) for g in groups if len(g) > 1 and len(names := _channels(g)) > 1
    )
    return dict(sorted(counts, key=lambda key: (counts[key], len(key[1]), sorted(key[1]))))


def _fault(group: _Group, usual: frozenset[str]) -> str | None:
    if len(group) == 1 and not usual:
        return None
    if len({(m.parts.channel.casefold(), m.parts.z) for m in group}) < len(group):
        return "Two files are named as the same channel of this field. Keep one of them."
    if _may_be_cell_lines(group):
        return LINES_OR_CHANNELS.format(pattern=_joining_pattern(group[0]))
    if _channels(group) < usual:
        absent = ", ".join(sorted(usual - _channels(group))).upper()
        return f"The file for channel {absent} is missing: other fields in this folder have it."
    return "The file for a z plane is missing." if _lacks_a_plane(group) else None


def _may_be_cell_lines(group: _Group) -> bool:
    """`GFP_1` and `mCherry_1`. As a name's last word, or beside a dye, a protein is a channel."""
    return len(_channels(group)) > 1 and all(
        parts.scheme == TYPED
        and _PROTEIN.fullmatch(parts.channel)
        and not stem_of(file.name).endswith(parts.channel)
        for file, _, _, parts in group
    )


def _joining_pattern(member: Member) -> str:
    """`*` ends at the first separator, so each word before the channel gets one."""
    name = stem_of(member.file.name).rpartition("/")[2]
    before, _, after = name.rpartition(member.parts.channel)
    return re.sub(r"[^ _.-]+", "*", before) + "{channel}" + after[:1] + "*"


def _lacks_a_plane(group: _Group) -> bool:
    """Stacks differ in depth from field to field, and a channel may have one plane only."""
    depths = Counter(m.parts.channel.casefold() for m in group if m.parts.z is not None)
    return len({depth for depth in depths.values() if depth > 1}) > 1


def _fields(groups: list[_Group], indexes: Indexes) -> list[FieldFiles]:
    found = [indexes.of(group[0]) for group in groups]
    firsts = [_on_plate(group[0], index.plate) for group, index in zip(groups, found, strict=True)]
    spellings: dict[str, str] = {}
    return [_field(*each, spellings) for each in zip(groups, found, _plates(firsts), strict=True)]


def _on_plate(member: Member, plate: str | None) -> Member:
    return member._replace(parts=member.parts._replace(plate=plate)) if plate else member


def _field(group: _Group, index: Index, plate: str | None, spellings: dict[str, str]) -> FieldFiles:
    parts, files = group[0].parts, tuple(member.file for member in group)
    names = [spellings.setdefault(m.parts.channel.casefold(), m.parts.channel) for m in group]
    numbers = list(dict.fromkeys(member.parts.channel_number or 0 for member in group))
    stated, seconds = index.names_of(numbers), index.seconds.get(parts.time.point or 0)
    return FieldFiles(
        name=files[0].name,
        files=files,
        channel_names=tuple(name or "1" for name in names) if len(group) > 1 else (),
        plate=plate,
        well=parts.well,
        site=parts.site,
        time=parts.time if seconds is None else parts.time._replace(seconds=seconds),
        scheme=parts.scheme,
        channels=stated or tuple(dict.fromkeys(filter(None, names))),
        indexed=bool(stated),
        pixel_size_um=index.pixel_sizes_um.get(numbers[0]),
    )


def _plates(firsts: list[Member]) -> list[str | None]:
    """The plate in the name, else the folder; both, where folders repeat a plate's wells."""
    homes = defaultdict(set)
    for member in firsts:
        if well := member.parts.well:
            homes[_plate(member), well].add((member.root, plate_folder(member.folder)))
    repeated = {plate for (plate, _), folders in homes.items() if len(folders) > 1}
    many_roots = len({member.root for member in firsts}) > 1
    return [
        (_long_plate(m, many_roots) if m.parts.well and plate in repeated else plate) or None
        for m, plate in zip(firsts, map(_plate, firsts), strict=True)
    ]


def _plate(member: Member) -> str:
    return (member.parts.plate or plate_folder(member.folder)) if member.parts.well else ""


def _long_plate(member: Member, with_root: bool) -> str:
    root = plate_folder(member.root).rpartition("/")[2] if with_root else ""
    return "/".join(filter(None, (root, plate_folder(member.folder), member.parts.plate)))
