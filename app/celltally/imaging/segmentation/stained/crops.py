"""The central cell of a crop."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from celltally.imaging.outlines import Outlines, central_cell
from celltally.imaging.segmentation.choices import Choices
from celltally.imaging.segmentation.stained import nuclei
from celltally.imaging.segmentation.stained.density import (
    Plane,
    density,
    disc,
    filled,
    main_plane,
    otsu,
)


def calibrate(lights: Sequence[Plane]) -> dict[str, Any]:
    return {"diameter": float(np.median([min(planes.shape[1:]) for planes in lights])) / 2}


def segment(planes: Plane, recipe: dict[str, Any], choices: Choices) -> Outlines:
    plane = cv2.GaussianBlur(main_plane(planes), (5, 5), 0)
    dense = density(plane, float(plane.max()))
    mask = filled((dense > 0.6 * otsu(dense)).astype(np.uint8))
    mask = cv2.morphologyEx(mask, cv2.MORPH_OPEN, disc(min(mask.shape) / 40))
    cells = np.asarray(cv2.connectedComponents(mask)[1], np.int32)
    cells = central_cell(Outlines(cells, cells)).cells.clip(0, 1)
    return Outlines(cells, nuclei.in_cells(planes, cells))
