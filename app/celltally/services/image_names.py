"""Which image a file of labels means."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath

from sqlalchemy import select
from sqlalchemy.orm import Session

from celltally.db.tables import Image, Project
from celltally.formats.labels.masks import export_stems
from celltally.services import images
from celltally.services.names import folded

_KINDS = "cell.?counter|roi.?set|rois?|results|points|labels|annotations?|detections?|measurements"
_AROUND = re.compile(rf"^(?:{_KINDS})[-_. ]+|[-_. ]+(?:{_KINDS}|objects|cells|markers)$", re.I)
# What ImageJ puts before a window's title, and what Bio-Formats puts after it.
_TITLE = re.compile(r"^(?:Counter Window - |(?:MAX|AVG|SUM)_|C\d-)+| \(RGB\)$|(?<=\.\w{3}) - .*")


class ImageFinder:
    """Finds an image by the name of any of its files, with more or fewer folders in front."""

    def __init__(self, session: Session, project: Project, import_id: int) -> None:
        self._import_id = import_id
        self._all = session.scalars(
            select(Image).where(images.in_project(project)).order_by(Image.id)
        ).all()
        self._by_leaf: dict[str, list[tuple[Image, str]]] = defaultdict(list)
        self._by_origin: dict[str, list[Image]] = defaultdict(list)
        stems = export_stems({image.id: image.name for image in self._all})
        for image in self._all:
            self._by_origin[image.origin].append(image)
            for spelling in {
                *_spellings({image.name, *image.files} - {""}),
                folded(stems[image.id]),
            }:
                self._by_leaf[spelling.rpartition("/")[2]].append((image, spelling))

    def named(self, names: Iterable[str]) -> list[Image]:
        """By the first of these names that fits any, also as a window's title."""
        given = list(filter(None, names))
        titles = (_TITLE.sub("", name) for name in given)
        return next(filter(None, map(self._find, (*given, *titles))), [])

    def of_file(self, name: str) -> list[Image]:
        """The images that a file of labels is named after, or else the folder that it is in."""
        path = PurePosixPath(name.removesuffix(".gz"))
        stems = (path.stem, _AROUND.sub("", path.stem))
        folders = ["/".join(path.parts[start:-1]) for start in range(len(path.parts))]
        inside = [f"{folder}/{stem}".lstrip("/") for stem in stems for folder in folders]
        return self.named([*inside, path.parent.name])

    def numbered(self, number: int) -> list[Image]:
        """Of a project of tables. CellProfiler numbers the images of every run from 1."""
        found = {image for image, _ in self._by_leaf.get(str(number), [])}
        return self._newest([image for image in found if image.files[0] == str(number)])

    def only(self) -> list[Image]:
        """The one image of this import, or of the project."""
        found = self._newest(self._all)
        return found if len(found) == 1 else []

    def _newest(self, found: Iterable[Image]) -> list[Image]:
        found = list(found)
        return [image for image in found if image.import_id == self._import_id] or found

    def _find(self, name: str) -> list[Image]:
        """The best matches. An image of this import goes before an older one of the same name."""
        if name.startswith("file:///"):
            return self._newest(self._by_origin.get(name, []))
        wanted = folded(name).removeprefix("./")
        ranks: dict[Image, tuple[bool, ...]] = {}
        for image, spelling in self._by_leaf.get(wanted.rpartition("/")[2], []):
            if same_file(wanted, spelling):
                rank = (spelling == wanted, image.import_id == self._import_id, image.name == name)
                ranks[image] = max(rank, ranks.get(image, rank))
        best = max(ranks.values(), default=None)
        return [image for image, rank in ranks.items() if rank == best]


def same_file(one: str, other: str) -> bool:
    return f"/{one}".endswith(f"/{other}") or f"/{other}".endswith(f"/{one}")


def _spellings(names: Iterable[str]) -> Iterator[str]:
    for name in map(folded, names):
        yield from (name, stem := name.removesuffix(PurePosixPath(name).suffix))
        yield stem.removesuffix(".ome")
