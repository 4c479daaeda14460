"""Stained cells, real and simulated, outlined and scored."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from celltally.formats.images.pictures import read_mask
from celltally.imaging.outlines import Outlines
from celltally.imaging.segmentation.choices import Choices
from celltally.imaging.segmentation.recipes import Recipe, find_nuclei, segment
from tests.trials import nuclei
from tests.trials.labelled_cells import Row, read_pixels, read_rows
from tests.trials.smear_simulation import Slide

Array = NDArray[Any]
DEFAULTS = Choices()
SAME_CELL, NEAR_CENTRE = 8, 18  # pixels in `red-cells`, whose cells are 37 across


def recipes_for(images: Sequence[Array], one_cell: bool) -> list[Recipe]:
    return nuclei.recipes_for(images, one_cell=one_cell, colour=len(images[0]) == 3)


def outline_all(images: Sequence[Array], one_cell: bool = False) -> list[Outlines]:
    recipes = recipes_for(images, one_cell)
    return [segment(*pair, DEFAULTS) for pair in zip(images, recipes, strict=True)]


def centres(labels: Array) -> Array:
    """Row n is the (x, y) of object n, or NaN."""
    y, x = np.nonzero(labels)
    owners = labels[y, x]
    areas = np.bincount(owners, minlength=1)
    sums = np.stack([np.bincount(owners, at, len(areas)) for at in (x, y)], axis=1)
    return np.asarray(sums / np.where(areas, areas, np.nan)[:, None])


def f1_by_centre(slides: Sequence[Slide], reach: float) -> float:
    """An outline and a cell match, one to one, if their centres are within `reach` pixels."""
    hits = total = 0
    for slide, outlines in zip(slides, outline_all([s.photograph() for s in slides]), strict=True):
        found = centres(outlines.cells)[np.unique(outlines.cells[outlines.cells > 0])]
        near = np.linalg.norm(found[:, None] - np.array(slide.centres), axis=2) < reach
        hits += near[linear_sum_assignment(~near)].sum()
        total += sum(near.shape)
    return 2 * hits / total


def found_once(cells: Array, points: Array, scale: float) -> Array:
    """A point counts if it is near the centre of an outline that holds no other cell's point."""
    x, y = np.minimum(points * scale, np.array(cells.shape[::-1]) - 1).astype(int).T
    numbers = cells[y, x]
    apart = np.linalg.norm(points[:, None] - points, axis=2) > SAME_CELL
    shared = (apart & (numbers[:, None] == numbers)).any(axis=1)
    near = np.linalg.norm(centres(cells)[numbers] / scale - points, axis=1) < NEAR_CENTRE
    return np.asarray(near & ~shared)


def rescaled(factor: float) -> Callable[[Array], Array]:
    how = cv2.INTER_AREA if factor < 1 else cv2.INTER_LINEAR
    return lambda pixels: np.stack(
        [cv2.resize(plane, None, fx=factor, fy=factor, interpolation=how) for plane in pixels]
    )


def shaded(pixels: Array) -> Array:
    """The light falls to a half across the field."""
    y, x = np.ix_(*(np.linspace(0, 1, side) for side in pixels.shape[1:]))
    light = 0.5 + 0.5 * np.exp(-3 * ((x - 0.3) ** 2 + (y - 0.3) ** 2))
    return np.asarray(pixels * light, np.uint8)


def noisy(pixels: Array) -> Array:
    return np.random.default_rng(0).normal(pixels, 8).clip(0, 255).astype(np.uint8)


SPOILERS: dict[str, Callable[[Array], Array]] = {
    "As they are": lambda pixels: pixels,
    "Rescaled by 0.5": rescaled(0.5),
    "Rescaled by 3": rescaled(3),
    "Dimmed to a third": lambda pixels: pixels // 3,
    "Shaded": shaded,
    "Noise of 8 grey levels": noisy,
    "Grey": lambda pixels: pixels.mean(axis=0, keepdims=True).astype(np.uint8),
}


def red_cells(
    folder: Path, spoil: Callable[[Array], Array], every: int = 1
) -> tuple[Array, list[Row]]:
    """Whether each labelled cell was found, in every so many fields."""
    fields: dict[str, list[Row]] = {}
    for row in read_rows(folder / "labels.csv"):
        fields.setdefault(row["image"], []).append(row)
    names = list(fields)[::every]
    originals = [read_pixels(folder / "images" / name) for name in names]
    images = [spoil(pixels) for pixels in originals]
    scale, found = images[0].shape[1] / originals[0].shape[1], []
    for name, pixels, recipe in zip(names, images, recipes_for(images, False), strict=True):
        points = np.array([(row["x"], row["y"]) for row in fields[name]], float)
        found.append(found_once(segment(pixels, recipe, DEFAULTS).cells, points, scale))
    return np.concatenate(found), [row for name in names for row in fields[name]]


def granulocytes(folder: Path, every: int = 1) -> tuple[Array, list[Row]]:
    """There are no masks, so this checks what is known of any granulocyte."""
    rows = read_rows(folder / "labels.csv")[::every]
    outlines = outline_all([read_pixels(folder / "images" / row["image"]) for row in rows], True)
    return np.array([_is_granulocyte(*pair) for pair in zip(outlines, rows, strict=True)]), rows


def _is_granulocyte(outlines: Outlines, row: Row) -> bool:
    """On the labelled point, 8 to 25 µm wide, nearly convex, and at least a sixth nucleus."""
    area = np.count_nonzero(outlines.cells)
    if not outlines.cells[int(row["y"]), int(row["x"])] or not 80 < 2 * (area / np.pi) ** 0.5 < 250:
        return False
    hull = cv2.contourArea(cv2.convexHull(cv2.findNonZero(outlines.cells.astype(np.uint8))))
    return bool(area > 0.93 * hull and 6 * np.count_nonzero(outlines.nuclei) > area)


def pap_smear(folder: Path, every: int = 1) -> tuple[Array, list[Row]]:
    """Each crop's IoU for the cell, the nucleus, and the nucleus when the cell is given."""
    rows = read_rows(folder / "labels.csv")[::every]
    images = [read_pixels(folder / "images" / row["image"]) for row in rows]
    scores = []
    for row, pixels, recipe in zip(rows, images, recipes_for(images, True), strict=True):
        cell, nucleus = (
            read_mask(folder / kind / row["image"]) > 0 for kind in ("masks", "nucleus-masks")
        )
        found, within = (
            segment(pixels, recipe, DEFAULTS),
            find_nuclei(pixels, recipe, cell.astype(np.int32)),
        )
        scores.append([iou(found.cells, cell), iou(found.nuclei, nucleus), iou(within, nucleus)])
    return np.array(scores), rows


def iou(labels: Array, truth: Array) -> float:
    return float(((labels > 0) & truth).sum() / ((labels > 0) | truth).sum())
