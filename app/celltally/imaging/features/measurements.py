"""Gather all views of a field's cells into one named table."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from celltally.imaging.features.intensity import intensity_features
from celltally.imaging.features.regions import Columns, Regions
from celltally.imaging.features.shape import shape_features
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
    parts = _compartments(outlines)
    columns = {
        f"{prefix}.{name}": values
        for prefix, features in _views(pixels, parts)
        for name, values in features.items()
    }
    cells = parts["cell"]
    on_border = (cells.boxes == (0, 0, *outlines.cells.shape)).any(axis=1)
    values = np.column_stack(list(columns.values())).astype(np.float32)
    return Measurements(
        cells.numbers, cells.centres, cells.boxes, on_border, tuple(columns), values
    )


def _compartments(outlines: Outlines) -> dict[str, Regions]:
    cells = Regions.of(outlines.cells)
    in_nucleus = outlines.nuclei == outlines.cells
    return {
        "cell": cells,
        "nucleus": Regions.of(outlines.cells * in_nucleus, cells.numbers),
        "cytoplasm": Regions.of(outlines.cells * ~in_nucleus, cells.numbers),
    }


def _views(pixels: NDArray[Any], parts: dict[str, Regions]) -> Iterator[tuple[str, Columns]]:
    for part in ("cell", "nucleus"):
        yield f"shape.{part}", shape_features(parts[part])
    for channel, plane in enumerate(pixels, start=1):
        for part, features in intensity_features(within_float32(plane), parts).items():
            yield f"intensity.{part}.c{channel}", features
