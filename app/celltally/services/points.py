"""Labels that arrive as points and outlines on images."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import select
from sqlalchemy.orm import Session

from celltally.db.tables import Block, Cell, Image, Project
from celltally.errors import InputError
from celltally.formats.labels.points import Marks, Point, Unit
from celltally.imaging.patches import Patches
from celltally.services import accounts, images, labels, stages
from celltally.services.image_names import ImageFinder, same_file
from celltally.services.names import folded
from celltally.storage.folder import DataFolder

SAME_PLACE = 0.011  # pixels; centres are exported to two decimals
TELLING = 5  # points; fewer can all lie on cells by chance
NO_NAME = "the file names no image, and is named after none. Give it its image's name"
NO_TABLES = "no image table beside the training set gives this ImageNumber a file of its own"
NO_PLACE = "put the object table that gives this object's position beside the training set"
NO_SIZE = "the position is in micrometres, and this image has no pixel size. Give it in pixels"
NO_UNIT = "ImageJ does not say the unit. Name the columns X (px) and Y (px), or X (µm) and Y (µm)"
CORRECTED = "a person has corrected this label since, and the correction stands"
TWO_FOLDERS = "files of this name are in several folders, and one image would fit them all"


@dataclass
class Matches:
    """Of one file."""

    hits: list[tuple[Point, int]] = field(default_factory=list)  # with the cell's id
    misses: list[tuple[Point, str]] = field(default_factory=list)  # with the reason
    named_after: int | None = None  # the image that it is for, if it names none


class Matcher:
    def __init__(self, session: Session, folder: DataFolder, project: Project, import_id: int):
        self._session, self._folder, self._from_tables = session, folder, project.from_tables
        self._finder = ImageFinder(session, project, import_id)

    def match(self, name: str, marks: Marks, is_alone: bool) -> Matches:
        """Only a file that came alone can be for the only image, whatever its name."""
        by_name: dict[tuple[str, int | None], list[Point]] = defaultdict(list)
        for point in marks.points:
            number = point.key[0] if point.key else None
            by_name[point.image, number].append(point)
        matches = Matches()
        by_image: dict[Image, list[Point]] = defaultdict(list)
        for (image, number), points in by_name.items():
            found = self._images(name, [image, *marks.aliases.get(image, ())], number, is_alone)
            if not found and marks.item == "marker":  # it names a window, which is often renamed
                found = self._finder.of_file(name)
            if len(found) == 1:
                by_image[found[0]] += points
                matches.named_after = None if image or number is not None else found[0].id
            else:
                why = self._why_none(image, number, len(found))
                matches.misses += [(point, why) for point in points]
        for target, points in by_image.items():
            for point, cell in zip(points, self._cells(target, points, marks.unit), strict=True):
                if isinstance(cell, int):
                    matches.hits.append((point, cell))
                else:
                    matches.misses.append((point, cell))
        return matches

    def _images(
        self, file: str, names: Sequence[str], number: int | None, is_alone: bool
    ) -> list[Image]:
        if number is not None and self._from_tables:
            return self._finder.numbered(number) or self._finder.named(names)
        if number is not None or names[0]:
            return self._finder.named(names)
        return self._finder.of_file(file) or (self._finder.only() if is_alone else [])

    def _why_none(self, image: str, number: int | None, found: int) -> str:
        if found or image or (number is not None and self._from_tables):
            return f"{found or 'no'} images of the project have this name"
        return NO_NAME if number is None else NO_TABLES

    def _cells(self, image: Image, points: Sequence[Point], unit: Unit) -> list[int | str]:
        """For each point its cell's id, or why it has none."""
        if _from_several_folders(points):
            return [TWO_FOLDERS] * len(points)
        size = image.pixel_size_um
        if self._from_tables:  # its positions are in its table's unit, which only a copy shares
            return self._at(image, points, 1, SAME_PLACE if unit == "µm" else 1)
        if unit == "µm":
            return self._at(image, points, size) if size else [NO_SIZE] * len(points)
        plain = self._at(image, points, 1)
        if unit == "px" or not size:
            return plain
        return _settled(plain, self._at(image, points, size)) or [NO_UNIT] * len(points)

    def _at(
        self, image: Image, points: Sequence[Point], size: float, reach: float = 1
    ) -> list[int | str]:
        scaled = points if size == 1 else [_in_pixels(point, size) for point in points]
        cells = cells_at(self._session, self._folder, image, scaled, reach)
        return [c or _why_no_cell(p, self._from_tables) for p, c in zip(points, cells, strict=True)]


def drop_namesakes(files: Sequence[tuple[str, Matches]]) -> None:
    """`plate1/a.csv` and `plate2/a.csv` cannot both be for the project's one `a.tif`."""
    keys = [(folded(name).rpartition("/")[2], matches.named_after) for name, matches in files]
    uses = Counter(keys)
    for key, (_, matches) in zip(keys, files, strict=True):
        if matches.named_after and uses[key] > 1:
            matches.misses += [(point, TWO_FOLDERS) for point, _ in matches.hits]
            matches.hits = []


def drop_conflicts(files: Sequence[Matches]) -> None:
    """A cell that is given two labels, by one file or by several, gets neither."""
    said: dict[int, set[str]] = defaultdict(set)
    for point, cell in (hit for matches in files for hit in matches.hits):
        said[cell].add(folded(point.label))
    for matches in files:
        torn = (point for point, cell in matches.hits if len(said[cell]) > 1)
        matches.misses += [(point, "another point gives this cell another label") for point in torn]
        matches.hits = [(point, cell) for point, cell in matches.hits if len(said[cell]) == 1]


def save(session: Session, project: Project, matches: Matches) -> None:
    """Labels the cells, and makes every stage that is named. The class of a region is none.

    An old file must not undo corrections, so those points become misses.
    """
    old = labels.corrected_since(session, {cell: point.label for point, cell in matches.hits})
    matches.misses += [(point, CORRECTED) for point, cell in matches.hits if cell in old]
    matches.hits = [(point, cell) for point, cell in matches.hits if cell not in old]
    named = [point for point, _ in matches.hits]
    named += [point for point, _ in matches.misses if not point.outline]
    stages.add_stages(session, project, stage_specs(sorted(named, key=lambda point: point.line)))
    answers: Mapping[int, str] = {cell: point.label for point, cell in matches.hits}
    labels.record(session, project, accounts.importer(session), answers, more=True, reason="import")


def stage_specs(points: Sequence[Point]) -> list[stages.StageSpec]:
    specs: dict[str, stages.StageSpec] = {}
    for point in points:
        specs.setdefault(folded(point.label), stages.StageSpec(point.label))
        for name, parent in pairwise([point.label, point.parent, point.grandparent]):
            if not (name and parent) or folded(name) == folded(parent):
                continue
            known = specs.get(folded(name), stages.StageSpec(name))
            if known.parent and folded(parent) != folded(known.parent):
                raise InputError(
                    f"Line {point.line} puts “{name}” under “{parent}”, "
                    f"but an earlier line puts it under “{known.parent}”."
                )
            specs[folded(name)] = stages.StageSpec(known.name, known.parent or parent)
    return list(specs.values())


def cells_at(
    session: Session, folder: DataFolder, image: Image, points: Sequence[Point], reach: float = 1
) -> list[int | None]:
    """A table's cells have no outlines, so there a point must be within `reach` of a centre."""
    columns = select(Cell.id, Cell.x, Cell.y, Cell.number)
    present = columns.where(Cell.image_id == image.id, Cell.position >= 0)
    rows = session.execute(present.order_by(Cell.position)).all()
    ids, centres = [row.id for row in rows], np.array([row[1:3] for row in rows]).reshape(-1, 2)
    if image.pixels_key is not None:
        patches = images.patches(session, folder, image)
        positions = [_position(image, patches, ids, centres, point) for point in points]
    elif points and points[0].key:
        positions = list(_rows_numbered(session, folder, image, [r.number for r in rows], points))
    else:
        positions = list(_rows_at(ids, centres, points, reach))
    return [None if position is None else ids[position] for position in positions]


def _position(
    image: Image, patches: Patches, ids: Sequence[int], centres: NDArray[Any], point: Point
) -> int | None:
    only = 0 if image.one_cell and len(centres) else None
    if math.isnan(point.x):
        return None if point.key else only
    if point.outline:
        from celltally.imaging.covering import cell_outlined  # slow to import

        return cell_outlined(patches, point.outline)
    if not (-1 < point.x <= image.width and -1 < point.y <= image.height):
        return None
    # A bent cell's centre can lie outside it, and our own exports give centres.
    at_centre = np.flatnonzero(np.abs(centres - (point.x, point.y)).max(axis=1) < SAME_PLACE)
    if len(at_centre) > 1 and point.cell:  # a ring and the cell in it
        return next((int(at) for at in at_centre.tolist() if str(ids[at]) == point.cell), None)
    position = int(at_centre[0]) if len(at_centre) == 1 else patches.cell_at(point.x, point.y)
    return only if position is None else position


def _rows_at(
    ids: Sequence[int], centres: NDArray[Any], points: Sequence[Point], reach: float
) -> Iterator[int | None]:
    from scipy.spatial import KDTree  # slow to import

    places = np.nan_to_num([(point.x, point.y) for point in points], nan=-1e15)
    distances, nearest = KDTree(centres).query(places, 2, p=np.inf, distance_upper_bound=reach)
    index = {str(id_): at for at, id_ in enumerate(ids)}
    for point, place, (first, second), (at, _) in zip(
        points, places, distances, nearest, strict=True
    ):
        if first < second:
            yield int(at)
        elif point.cell in index and np.abs(centres[index[point.cell]] - place).max() < SAME_PLACE:
            yield index[point.cell]
        else:
            yield None


def _rows_numbered(
    session: Session,
    folder: DataFolder,
    image: Image,
    numbers: Sequence[int],
    points: Sequence[Point],
) -> Iterator[int | None]:
    """A table with no ids numbers its cells by row, and those are no object numbers."""
    block, positions = (
        images.stored_block(session.get_one(Block, image.block_id)),
        defaultdict(list),
    )
    for position, number in enumerate(numbers):
        positions[number].append(position)
    for number in (point.key[1] for point in points if point.key):
        ids = {at: block.table_row(folder, image.first_row + at)[1] for at in positions[number]}
        yield min(ids) if list(ids.values()) == [str(number)] else None


def _from_several_folders(points: Sequence[Point]) -> bool:
    folders = {folded(point.image).rpartition("/")[0]: point.image for point in points}
    paths = [folded(name).removeprefix("./") for name in folders.values()][:100]
    leaves = ((a, b) for a, b in combinations(paths, 2) if same_file(a.rpartition("/")[2], b))
    return not all(same_file(a, b) for a, b in leaves)


def _in_pixels(point: Point, size: float) -> Point:
    outline = tuple(ring / size for ring in point.outline)
    return replace(point, x=point.x / size, y=point.y / size, outline=outline)


def _settled(one: list[int | str], other: list[int | str]) -> list[int | str] | None:
    """The reading that puts nearly every point on a cell, if the other misses most."""
    hits = [len({cell for cell in cells if isinstance(cell, int)}) for cells in (one, other)]
    if one == other or (max(hits) >= max(TELLING, 0.8 * len(one)) and min(hits) < 0.5 * len(one)):
        return one if hits[0] >= hits[1] else other
    return None


def _why_no_cell(point: Point, from_tables: bool) -> str:
    if point.key and from_tables:
        return "the table has no single cell with this ObjectNumber"
    if math.isnan(point.x):
        return NO_PLACE if point.key else "no cell was found in it, or it is no crop of one cell"
    if point.outline:
        return "this outline is round no cell, or is a region and not one cell"
    return f"there is no {'single ' * from_tables}cell at this point"
