"""Gather all views of a field's cells into one named table."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from celltally.imaging.features.batches import batches
from celltally.imaging.features.boxes import Boxes, find_boxes
from celltally.imaging.features.geometry import Geometry
from celltally.imaging.features.kernels import Array
from celltally.imaging.features.regions import compartments
from celltally.imaging.features.views import Group, all_views
from celltally.imaging.outlines import Outlines
from celltally.imaging.precision import within_float32


@dataclass(frozen=True, eq=False)
class Measurements:
    """One row for each cell, in order of mask number."""

    numbers: NDArray[np.int32]
    centres: NDArray[np.float64]  # (n, 2): x, y
    boxes: NDArray[np.intp]  # (n, 4): top, left, and the exclusive bottom, right
    on_border: NDArray[np.bool_]
    names: tuple[str, ...]  # view.compartment[.channel].feature
    values: NDArray[np.float32]  # (n, len(names)), all finite


def measure(pixels: NDArray[Any], outlines: Outlines) -> Measurements:
    """Measure the cells of a (C, H, W) image. The names depend only on C."""
    if not pixels.shape[1:] == outlines.cells.shape == outlines.nuclei.shape:
        raise ValueError("The outlines must have the image's height and width.")
    cells, nuclei = _as_kernels_expect(outlines.cells), _as_kernels_expect(outlines.nuclei)
    boxes, names = find_boxes(cells, nuclei), feature_names(len(pixels))
    planes = np.ascontiguousarray(pixels).reshape(len(pixels), -1)
    centres = boxes.corners[:, 1::-1].astype(np.float64, order="C")
    values = np.empty((len(centres), len(names)), np.float32)
    for batch in batches(boxes.sizes, len(pixels)):
        offsets, groups = _measure_batch(planes, cells, nuclei, boxes, batch)
        centres[batch] += offsets.view(np.float64).reshape(-1, 2)
        columns = np.concatenate([group.values for group in groups], axis=None)
        values[batch] = within_float32(columns).reshape(len(names), -1).T
    on_border = (boxes.corners == (0, 0, *cells.shape)).any(axis=1)
    return Measurements(boxes.numbers, centres, boxes.corners, on_border, names, values)


def _as_kernels_expect(labels: Array) -> Array:
    """Another layout, or a change between writable and not, would compile the kernels again."""
    view = np.ascontiguousarray(labels, np.int32).view()
    view.flags.writeable = False
    return view


def _measure_batch(
    planes: Array, cells: Array, nuclei: Array, boxes: Boxes, batch: slice
) -> tuple[Array, list[Group]]:
    """The cells' centres within their boxes, as x + iy, and their features."""
    parts = compartments(cells, nuclei, boxes, batch)
    geometry = Geometry.of(parts.regions)
    return geometry.centres[parts.index[0]], all_views(planes, parts, geometry)


@cache
def feature_names(channels: int) -> tuple[str, ...]:
    """Read off a one-pixel cell, so that a feature is named only where it is computed."""
    dot = _as_kernels_expect(np.ones((1, 1)))
    _, groups = _measure_batch(np.ones((channels, 1)), dot, dot, find_boxes(dot, dot), slice(0, 1))
    return tuple(name for group in groups for name in group.names())
