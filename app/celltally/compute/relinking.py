"""Find the files of images that are read in place, after their folder has moved."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path, PureWindowsPath

from celltally.errors import InputError
from celltally.formats.folders.fields import SourceFile, field_digest
from celltally.storage.links import Link, LinkedFile, stamp_of

Files = tuple[LinkedFile, ...]
Lost = tuple[Link, str]  # with the digest of its files' bytes


def find_again(folder: Path, within: Path | None, lost: Sequence[Lost]) -> list[Files | None]:
    """Imagers repeat names and sizes on every plate, so a file with another date is read."""
    return [
        next(
            (files for files in _candidates(link, folder, within) if _same(link, digest, files)),
            None,
        )
        for link, digest in lost
    ]


def _candidates(link: Link, folder: Path, within: Path | None) -> Iterator[Files]:
    """`folder` may stand for the one that was imported, or for one above or below it."""
    # Windows paths take both kinds of slash, and the data folder may come from another system.
    paths = [PureWindowsPath(file.path).parts[1:] for file in link.files]
    for start in range(min(map(len, paths))):
        moved = [folder.joinpath(*parts[start:]) for parts in paths]
        if all(stamp_of(p) and (not within or p.resolve().is_relative_to(within)) for p in moved):
            sources = map(SourceFile, moved, (file.name for file in link.files))
            yield tuple(map(LinkedFile.of, sources))


def _same(link: Link, digest: str, files: Files) -> bool:
    pairs = list(zip(link.files, files, strict=True))
    if any(old.size != new.size for old, new in pairs):
        return False
    if all(old.modified == new.modified and old.modified % 10**9 for old, new in pairs):
        return True  # a date in whole seconds could be another file's too
    with suppress(InputError):
        return field_digest(replace(link, files=files).source()) == digest
    return False
