"""Which index files speak of which images."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from celltally.errors import InputError
from celltally.formats.folders.index_files import INDEXES, Index, add_index
from celltally.formats.folders.listing import SourceFile, is_hidden
from celltally.formats.folders.members import Member, root_of

# `head` leaves out the times, for which the list of all images must be read.
Depth = Literal["none", "head", "whole"]
ABOVE = 2  # Harmony may keep `index/` beside `images/r03c07/`
_NONE = Index()
_INDEX_FOLDER = re.compile(r"(?i)(?<![^/])index/$")


@dataclass
class Indexes:
    of_folder: dict[tuple[str, str, str], Index] = field(default_factory=dict)
    used: set[str] = field(default_factory=set)  # the names of the files
    faults: list[tuple[str, str]] = field(default_factory=list)

    def of(self, member: Member) -> Index:
        return self.of_folder.get((member.parts.scheme, member.root, member.folder), _NONE)


def find_indexes(files: Sequence[SourceFile], members: Sequence[Member], depth: Depth) -> Indexes:
    folders: dict[tuple[str, str, str], list[Member]] = defaultdict(list)
    for member in members:
        if member.parts.scheme in INDEXES:
            folders[member.parts.scheme, member.root, member.folder].append(member)
    listed = {scheme: _by_home(files, scheme) for scheme in {key[0] for key in folders}}
    sharing = defaultdict(list)
    for key in folders:
        sharing[_nearest(listed[key[0]], *key)].append(key)
    found = Indexes()
    for sources, keys in sharing.items():
        index = _read(sources, [m for key in keys for m in folders[key]], depth, found)
        found.of_folder |= dict.fromkeys(keys, index)
    return found


def _by_home(files: Sequence[SourceFile], scheme: str) -> dict[str, list[SourceFile]]:
    homes = defaultdict(list)
    for file in files:
        if INDEXES[scheme].search(file.name) and not is_hidden(file.name.rpartition("/")[2]):
            folder = file.name[: file.name.rfind("/") + 1]
            homes[root_of(file) + _INDEX_FOLDER.sub("", folder)].append(file)
    return homes


def _nearest(
    homes: dict[str, list[SourceFile]], scheme: str, root: str, folder: str
) -> tuple[SourceFile, ...]:
    names = [f"{name}/" for name in folder.split("/") if name]
    for length in range(len(names), max(len(names) - ABOVE, 0) - 1, -1):
        if found := homes.get(root + "".join(names[:length])):
            return tuple(found)
    return _beside(Path(root), scheme) if root and not folder else ()


def _beside(folder: Path, scheme: str) -> tuple[SourceFile, ...]:
    """`*.tiff` names the images alone. A link might lead out of what may be imported."""
    with suppress(OSError), os.scandir(folder) as entries:
        names = [e.name for e in entries if INDEXES[scheme].search(e.name) and not e.is_symlink()]
        return tuple(SourceFile(folder / n, n) for n in sorted(names) if not is_hidden(n))
    return ()


def _read(
    sources: Sequence[SourceFile], members: Sequence[Member], depth: Depth, found: Indexes
) -> Index:
    channels = {member.parts.channel_number or 0 for member in members}
    times = depth == "whole" and any(member.parts.time.point for member in members)
    index = Index()
    for file in sources:
        found.used.add(file.name)
        try:
            if depth != "none":
                add_index(index, file.path, file.name, channels, times)
        except InputError as error:
            fault = f"This index cannot be read, so channels or pixel size may be unknown. {error}"
            found.faults.append((file.name, fault))
    return index
