"""Labelled cells for the first paper's experiments, outlined and measured by the product."""

import csv
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from celltally.formats.images.pictures import read_mask, read_pictures
from celltally.imaging.features import Measurements, measure
from celltally.imaging.outlines import Outlines, central_cell
from celltally.imaging.paper_segmentation import estimate_thresholds, segment
from celltally.imaging.simulation import simulated_plate

Row = dict[str, str]
Found = tuple[Measurements, int | None]  # a field, and the labelled cell's row in it


@dataclass(frozen=True, eq=False)
class LabelledCells:
    """A cell that the segmentation missed has a row of NaN."""

    title: str
    names: tuple[str, ...]
    features: NDArray[np.float32]
    stages: NDArray[Any]
    in_pool: NDArray[np.bool_]  # the others are test cells
    grey_channel: int  # from 1: the one that stands for the paper's grey image

    @property
    def found(self) -> NDArray[np.bool_]:
        return ~np.isnan(self.features[:, 0])


def simulated() -> LabelledCells:
    """Site 1 of each well is the pool, and site 2 the test."""
    fields = list(simulated_plate())
    thresholds = estimate_thresholds([field.pixels for field in fields], 0)
    found = []
    for field in fields:
        outlines = segment(field.pixels, thresholds)
        measured = measure(field.pixels, outlines)
        found += [(measured, row_at(measured, outlines, x, y)) for x, y in field.centres]
    stages = np.concatenate([field.stages for field in fields])
    in_pool = np.concatenate([np.full(len(field.stages), field.site == 1) for field in fields])
    return LabelledCells("simulated plate", *_table(found), stages, in_pool, 1)


def cell_cycle(folder: Path) -> LabelledCells:
    rows, images = _crops(folder)
    return _from_crops("cell-cycle", rows, images, _central_cells(images, rows, 1))


def granulocytes(folder: Path) -> LabelledCells:
    """The paper's segmentation needs bright nuclei, so it is given the inverted green channel."""
    rows, images = _crops(folder)
    inverted = [255 - pixels[1:2] for pixels in images]
    return _from_crops("granulocytes", rows, images, _central_cells(inverted, rows, 0))


def pap_smear(folder: Path) -> list[LabelledCells]:
    """With the set's own masks: its seven classes, and normal against abnormal."""
    rows, images = _crops(folder)
    outlines = (_given_outlines(folder, row["image"]) for row in rows)
    fine = _from_crops("pap-smear, 7 classes", rows, images, outlines)
    parents = np.array([row["parent"] for row in rows])
    return [fine, replace(fine, title="pap-smear, 2 classes", stages=parents)]


def read_rows(path: Path) -> list[Row]:
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def read_pixels(path: Path) -> NDArray[Any]:
    (picture,) = read_pictures(path)
    return picture.pixels


def row_at(measured: Measurements, outlines: Outlines, x: float, y: float) -> int | None:
    number = outlines.cells[round(y), round(x)]
    return int(measured.numbers.searchsorted(number)) if number else None


def _crops(folder: Path) -> tuple[list[Row], list[NDArray[Any]]]:
    rows = read_rows(folder / "labels.csv")
    return rows, [read_pixels(folder / "images" / row["image"]) for row in rows]


def _central_cells(
    images: Sequence[NDArray[Any]], rows: list[Row], nucleus_channel: int
) -> Iterable[Outlines]:
    pool = [pixels for pixels, row in zip(images, rows, strict=True) if row["split"] == "pool"]
    thresholds = estimate_thresholds(pool[::5], nucleus_channel)
    return (central_cell(segment(pixels, thresholds)) for pixels in images)


def _given_outlines(folder: Path, name: str) -> Outlines:
    cell, nucleus = (read_mask(folder / kind / name) > 0 for kind in ("masks", "nucleus-masks"))
    return Outlines((cell | nucleus).astype(np.int32), nucleus.astype(np.int32))


def _from_crops(
    title: str, rows: list[Row], images: Sequence[NDArray[Any]], outlines: Iterable[Outlines]
) -> LabelledCells:
    found = [(m, 0 if len(m.numbers) else None) for m in map(measure, images, outlines)]
    stages = np.array([row["label"] for row in rows])
    in_pool = np.array([row["split"] == "pool" for row in rows])
    return LabelledCells(title, *_table(found), stages, in_pool, 2)


def _table(found: Sequence[Found]) -> tuple[tuple[str, ...], NDArray[np.float32]]:
    names = found[0][0].names
    missed = np.full(len(names), np.nan, np.float32)
    return names, np.array([missed if row is None else m.values[row] for m, row in found])
