"""Which mask file belongs to which image, and masks as files."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from io import BytesIO
from pathlib import PurePosixPath
from typing import Literal

import numpy as np
import tifffile
from numpy.typing import NDArray

from celltally.formats.file_names import portable
from celltally.formats.folders.listing import SourceFile
from celltally.formats.folders.screening import READABLE

MaskKind = Literal["masks", "nucleus_masks"]
EXTENSIONS = (".tif", ".tiff", ".png", ".bmp")
_TYPED_NAME = re.compile(rf"(?is)(.*?)(?:\.ome)?\.(?:{'|'.join(READABLE)})((?: [\[(]\w+[\])])*)")
_ANY = "cp_masks|masks?|labels?|lbl|seg|segmentation|stardist|objects"
# What programs and people put after an image's name, the more telling first.
SUFFIXES: dict[MaskKind, tuple[str, ...]] = {
    "masks": (f"(cells?|cyto)(.?({_ANY}))?", _ANY, f"(nuclei|nucleus|nuc)(.?({_ANY}))?"),
    "nucleus_masks": (f"(nuclei|nucleus|nuc)(.?({_ANY}))?", _ANY),
}


def export_names(images: Mapping[int, str]) -> dict[int, str]:
    return {id_: f"{stem}.tif" for id_, stem in export_stems(images).items()}


def export_stems(images: Mapping[int, str]) -> dict[int, str]:
    """The stem of each image's name; with its folders and type if another has that stem."""
    plain = {id_: _safe(_stem(name).rpartition("/")[2]) for id_, name in images.items()}
    uses = Counter(stem.casefold() for stem in plain.values())
    names: dict[int, str] = {}
    taken = {stem for stem, count in uses.items() if count == 1}
    for id_, name in images.items():
        stem = plain[id_]
        if uses[stem.casefold()] > 1:
            choices = (_safe(_stem(name)), _safe(name), f"{_safe(name)}_{id_}")
            stem = next(choice for choice in choices if choice.casefold() not in taken)
            taken.add(stem.casefold())
        names[id_] = stem
    return names


def match_masks(
    files: Sequence[SourceFile], images: Mapping[int, Sequence[str]], kind: MaskKind
) -> dict[int, list[SourceFile]]:
    """The best-fitting files for each image, given its names. More than one is ambiguous."""
    by_leaf: dict[str, list[tuple[int, str]]] = defaultdict(list)
    for id_, names in images.items():
        for stem in {_stem(name).casefold() for name in names}:
            by_leaf[stem.rpartition("/")[2]].append((id_, stem))
    fits: dict[int, dict[tuple[int, int], list[SourceFile]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for file in files:
        for rank, stem in _readings(file, kind):
            named = by_leaf.get(stem.rpartition("/")[2], [])
            exact = {id_ for id_, full in named if full == stem}
            owners = exact or {id_ for id_, full in named if _same_tail(full, stem)}
            if len(owners) == 1:
                fits[owners.pop()][not exact, rank].append(file)
            if named:
                break
    return {id_: ranked[min(ranked)] for id_, ranked in fits.items()}


def has_mask_suffix(file: SourceFile) -> bool:
    return len(_readings(file, "masks")) > 1


def mask_type(numbers: NDArray[np.integer]) -> type[np.unsignedinteger]:
    return np.uint16 if numbers.max(initial=0) < 2**16 else np.uint32


def mask_tiff(labels: NDArray[np.integer]) -> bytes:
    buffer, stored = BytesIO(), labels.astype(mask_type(labels), copy=False)
    tifffile.imwrite(buffer, stored, compression="zlib", photometric="minisblack")
    return buffer.getvalue()


def _readings(file: SourceFile, kind: MaskKind) -> list[tuple[int, str]]:
    """The image stems that a file's name may stand for, each with its rank."""
    if not file.name.lower().endswith(EXTENSIONS):
        return []
    stem = _stem(file.name).casefold()
    found = (re.fullmatch(f"(.+?)[-_. ]({suffix})", stem) for suffix in SUFFIXES[kind])
    return [(0, stem), *((rank, _stem(m[1])) for rank, m in enumerate(found, 1) if m)]


def _same_tail(one: str, other: str) -> bool:
    return one.endswith(f"/{other}") or other.endswith(f"/{one}")


def _stem(name: str) -> str:
    """Without the file type. `film.tif [t2]` gives `film_t2`, and `a.tif (2)` gives `a_2`."""
    found = _TYPED_NAME.fullmatch(name)
    return "_".join([found[1], *re.findall(r"\w+", found[2])]) if found else name


def _safe(name: str) -> str:
    """A relative path that every system accepts and that stays inside its folder."""
    parts = PurePosixPath(name).parts
    return "/".join(portable(part) for part in parts if part.strip("./")) or "_"
