"""A cell as other programs are given it, and outlines as they give them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from celltally.formats.labels.points import PREDICTED_SOURCES, Point

CORNER = 0.5  # ImageJ and QuPath count from the corner of the first pixel, and we from its centre
Rings = Sequence[NDArray[Any]]  # each of x, y rows


@dataclass(frozen=True)
class DrawnCell:
    id: int
    image: str
    lineage: Sequence[str]  # its stage, then those above it; empty before there is a model
    colour: str
    source: str
    confidence: float | None
    outline: Rings  # a ring for each piece and each hole
    nucleus: Rings

    @property
    def is_predicted(self) -> bool:
        return self.source in PREDICTED_SOURCES

    @property
    def facts(self) -> dict[str, str]:
        levels = dict(zip(("stage", "parent", "grandparent"), self.lineage, strict=False))
        return {"cell": str(self.id), "image": self.image, "source": self.source, **levels}


def places(coordinates: ArrayLike) -> NDArray[np.float64]:
    """Rows of x and y. Raises `ValueError` for anything else."""
    rows = np.asarray(coordinates, np.float64)
    if rows.ndim != 2 or rows.shape[1] < 2 or not (np.abs(rows) < 1e9).all() or not len(rows):
        raise ValueError("no coordinates")
    return rows[:, :2]


def outlined(point: Point, rings: Rings) -> Point:
    """The point, moved to the middle of another program's outline."""
    outline = tuple(ring - CORNER for ring in rings)
    corners = np.concatenate(outline)
    x, y = ((corners.min(axis=0) + corners.max(axis=0)) / 2).tolist()
    return replace(point, x=x, y=y, outline=outline)
