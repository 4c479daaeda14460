"""Group files into fields by their names."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from celltally.formats.folders import SourceFile
from celltally.formats.names import DNA_STAINS, OVERLAYS, NameParts, natural_key, parse_name
from celltally.formats.screening import Remark, screen

_Z_FOLDER = re.compile(r"(?:^|/)ZStep_(\d{1,9})$", re.IGNORECASE)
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
_Layout = frozenset[tuple[str, int | None]]  # the channels and planes that a field has


def group_fields(files: Sequence[SourceFile]) -> Grouping:
    """Every file ends up in one field, skipped, or named in a problem. None is opened."""
    images, skipped, problems = screen(files)
    groups = [_without_overlays(group, skipped) for group in _groups(images)]
    usual = _usual_layouts(groups)
    sound = []
    for group in groups:
        if fault := _fault(group, usual.get(_run(group), frozenset())):
            problems.append((group[0].file.name, fault))
        else:
            sound.append(group)
    return Grouping(sorted(_fields(sound), key=lambda f: natural_key(f.name)), skipped, problems)


def _groups(images: list[SourceFile]) -> list[_Group]:
    groups: dict[object, _Group] = defaultdict(list)
    for number, member in enumerate(map(_member, images)):
        parts = member.parts
        may_join = parts.channel or parts.z is not None
        key = (member.root, member.folder, parts.scheme, parts.field) if may_join else number
        groups[key].append(member)
    return [sorted(group, key=_channel_order) for group in groups.values()]


def _member(file: SourceFile) -> _Member:
    folder, _, name = file.name.rpartition("/")
    parts, path = parse_name(name), file.path.as_posix()
    if step := _Z_FOLDER.search(folder):
        folder, parts = folder[: step.start()], replace(parts, z=int(step[1]))
    root = path.removesuffix(file.name) if path.endswith(f"/{file.name}") else ""
    return _Member(file, root, folder, parts)


def _channel_order(member: _Member) -> tuple[int, bool, str, int]:
    parts = member.parts
    is_dna = re.search(DNA_STAINS, parts.channel, re.IGNORECASE) is not None
    return parts.channel_number or 0, not is_dna, parts.channel.casefold(), parts.z or 0


def _without_overlays(group: _Group, skipped: list[Remark]) -> _Group:
    overlays = [m for m in group if re.fullmatch(OVERLAYS, m.parts.channel, re.IGNORECASE)]
    if len(overlays) == len(group):
        return group
    skipped.extend((m.file.name, "An overlay of channels that are read singly.") for m in overlays)
    return [member for member in group if member not in overlays]


def _run(group: _Group) -> tuple[str | None, ...]:
    """Fields that should have been imaged alike."""
    _, root, folder, parts = group[0]
    return root, folder, parts.scheme, parts.plate


def _layout(group: _Group) -> _Layout:
    return frozenset((member.parts.channel.casefold(), member.parts.z) for member in group)


def _usual_layouts(groups: list[_Group]) -> dict[tuple[str | None, ...], _Layout]:
    """For each run, the commonest layout among its fields of several files; if tied, the larger."""
    counts = Counter((_run(group), _layout(group)) for group in groups if len(group) > 1)
    return dict(sorted(counts, key=lambda entry: (counts[entry], len(entry[1]))))


def _fault(group: _Group, usual: _Layout) -> str | None:
    layout = _layout(group)
    if len(layout) < len(group):
        return "Two files are named as the same channel of this field. Keep one of them."
    if layout < usual or (len(layout) > 1 and len(layout) < len(usual) and layout & usual):
        present = {channel for channel, _ in layout}
        absent = sorted({channel for channel, _ in usual} - present)
        what = f"channel {', '.join(absent)}" if absent else "a z plane"
        return f"The file for {what} is missing: other fields in this folder have it."
    return None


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
    """The plate in the name, else the folder. One name over two folders' wells gets the folder too."""
    folders = [(m.root, _plate_folder(m.folder)) if m.parts.well else ("", "") for m in firsts]
    names = [m.parts.plate or folder for m, (_, folder) in zip(firsts, folders, strict=True)]
    homes = defaultdict(set)
    for member, name, folder in zip(firsts, names, folders, strict=True):
        homes[name, member.parts.well].add(folder)
    shared = {name for (name, _), places in homes.items() if len(places) > 1}
    many_roots = len({root for root, _ in folders if root}) > 1
    return [
        (_long_plate(member, many_roots) if name in shared else name) or None
        if member.parts.well
        else None
        for member, name in zip(firsts, names, strict=True)
    ]


def _long_plate(member: _Member, with_root: bool) -> str:
    root = _plate_folder(member.root).rpartition("/")[2] if with_root else ""
    return "/".join(filter(None, (root, _plate_folder(member.folder), member.parts.plate)))


def _plate_folder(folder: str) -> str:
    return "/".join(p for p in folder.split("/") if p and not _NOT_A_PLATE.fullmatch(p))
