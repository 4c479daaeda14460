"""Labels that arrive as points on images."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select
from sqlalchemy.orm import Session

from celltally.db.tables import Cell, Image, Project
from celltally.errors import InputError
from celltally.formats.points import Point
from celltally.services import accounts, images, labels, stages
from celltally.services.names import folded
from celltally.storage.folder import DataFolder

SAME_PLACE = 0.011  # pixels; centres are exported to two decimals


@dataclass(frozen=True)
class Matches:
    stages: dict[int, str]  # by cell id
    misses: list[str]  # a sentence for each point that gave no label


def match(
    session: Session, folder: DataFolder, project: Project, import_id: int, points: Sequence[Point]
) -> Matches:
    finder = _ImageFinder(session, project, import_id)
    by_image: dict[Image, list[Point]] = defaultdict(list)
    by_cell: dict[int | None, list[Point]] = defaultdict(list)
    misses: list[tuple[Point, str]] = []
    for point in points:
        found = finder.find(point.image)
        if len(found) == 1:
            by_image[found[0]].append(point)
        else:
            misses.append((point, f"{len(found) or 'no'} images of the project have this name"))
    for image, its_points in by_image.items():
        for point, cell in zip(
            its_points, cells_at(session, folder, image, its_points), strict=True
        ):
            by_cell[cell].append(point)
    missed = f"there is no {'single ' * project.from_tables}cell at this point"
    misses += [(point, missed) for point in by_cell.pop(None, [])]
    agreed = {}
    for cell, on_cell in by_cell.items():
        if cell and len({folded(point.label) for point in on_cell}) == 1:
            agreed[cell] = on_cell[0].label
        else:
            misses += [(point, "another point gives this cell another label") for point in on_cell]
    misses.sort(key=lambda miss: miss[0].line)
    return Matches(
        agreed, [f"Line {p.line}, {p.image} ({p.x:g}, {p.y:g}): {why}." for p, why in misses]
    )


def save(
    session: Session, project: Project, points: Sequence[Point], matched: Mapping[int, str]
) -> None:
    """Makes every stage that the points name, and labels the matched cells."""
    stages.add_stages(session, project, stage_specs(points))
    importer = accounts.importer(session)
    labels.record(session, project, importer, matched, more=True, reason="import")


def stage_specs(points: Sequence[Point]) -> list[stages.StageSpec]:
    specs: dict[str, stages.StageSpec] = {}
    for point in points:
        name = folded(point.label)
        parent = point.parent if folded(point.parent or name) != name else None
        known = specs.setdefault(name, stages.StageSpec(point.label))
        if parent and known.parent and folded(parent) != folded(known.parent):
            raise InputError(
                f"Line {point.line} puts “{point.label}” under “{parent}”, "
                f"but an earlier line puts it under “{known.parent}”."
            )
        specs[name] = stages.StageSpec(known.name, known.parent or parent)
    return list(specs.values())


def cells_at(
    session: Session, folder: DataFolder, image: Image, points: Sequence[Point]
) -> Iterator[int | None]:
    present = select(Cell.id, Cell.x, Cell.y).where(Cell.image_id == image.id, Cell.position >= 0)
    rows = session.execute(present.order_by(Cell.position)).all()
    centres = np.array([(x, y) for _, x, y in rows]).reshape(-1, 2)
    if image.pixels_key is None:
        yield from _rows_at([row.id for row in rows], centres, points)
        return
    patches = images.patches(session, folder, image)
    for point in points:
        # A bent cell's centre can lie outside it, and our own exports give centres.
        at_centre = np.flatnonzero(np.abs(centres - (point.x, point.y)).max(axis=1) < SAME_PLACE)
        position = int(at_centre[0]) if len(at_centre) else patches.cell_at(point.x, point.y)
        if position is None and image.one_cell and rows:
            position = 0 if 0 <= point.x <= image.width and 0 <= point.y <= image.height else None
        yield None if position is None else rows[position].id


def _rows_at(
    ids: Sequence[int], centres: NDArray[Any], points: Sequence[Point]
) -> Iterator[int | None]:
    """A table's cells have no outlines, so a point must be within a pixel of a centre."""
    from scipy.spatial import KDTree  # slow to import

    places = np.array([(point.x, point.y) for point in points])
    distances, nearest = KDTree(centres).query(places, 2, p=np.inf, distance_upper_bound=1)
    index = {str(id_): at for at, id_ in enumerate(ids)}
    for point, place, (first, second), (at, _) in zip(
        points, places, distances, nearest, strict=True
    ):
        if first < second:
            yield ids[at]
        elif point.cell in index and np.abs(centres[index[point.cell]] - place).max() < SAME_PLACE:
            yield int(point.cell)
        else:
            yield None


class _ImageFinder:
    """Finds an image by the name of any of its files, with more or fewer folders in front."""

    def __init__(self, session: Session, project: Project, import_id: int) -> None:
        self._import_id = import_id
        self._by_leaf: dict[str, list[tuple[Image, str]]] = defaultdict(list)
        for image in session.scalars(select(Image).where(images.in_project(project))):
            for name in {image.name, *image.files} - {""}:
                for spelling in {folded(name), folded(name).removesuffix(_suffix(name))}:
                    self._by_leaf[spelling.rpartition("/")[2]].append((image, spelling))

    def find(self, name: str) -> list[Image]:
        """The best matches. An image of this import goes before an older one of the same name."""
        wanted = folded(name).removeprefix("./")
        ranks: dict[Image, tuple[bool, ...]] = {}
        for image, spelling in self._by_leaf.get(wanted.rpartition("/")[2], []):
            if f"/{wanted}".endswith(f"/{spelling}") or spelling.endswith(f"/{wanted}"):
                rank = (spelling == wanted, image.import_id == self._import_id, image.name == name)
                ranks[image] = max(rank, ranks.get(image, rank))
        best = max(ranks.values(), default=None)
        return [image for image, rank in ranks.items() if rank == best]


def _suffix(name: str) -> str:
    return PurePosixPath(name).suffix.casefold()
