"""Whole fields of stained cells."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from celltally.imaging.growth import grow
from celltally.imaging.outlines import Outlines
from celltally.imaging.segmentation.choices import Choices
from celltally.imaging.segmentation.planes import filled
from celltally.imaging.segmentation.stained.density import (
    Labels,
    Array,
    density,
    disc,
    main_plane,
    otsu,
)


def _mask(planes: Array, diameter: float) -> Array:
    plane = cv2.GaussianBlur(main_plane(planes), (5, 5), 0)
    side = int(3 * diameter) | 1
    ground = cv2.blur(
        cv2.morphologyEx(plane, cv2.MORPH_CLOSE, np.ones((side, side), np.uint8)), (side, side)
    )
    dense = density(plane, ground)
    return filled(
        (dense > max(0.03, otsu(np.minimum(dense, np.percentile(dense, 97))))).astype(np.uint8)
    )


def calibrate(lights: Sequence[Array]) -> dict[str, Any]:
    depths = [cv2.distanceTransform(_mask(p[:, :640, :640], 60), cv2.DIST_L2, 5) for p in lights]
    peaks = np.concatenate([d[(d == cv2.dilate(d, disc(5))) & (d > 3) & (d < 999)] for d in depths])
    return {"diameter": 2 * float(np.median(peaks)) if peaks.size else 30.0}


def segment(planes: Array, recipe: dict[str, Any], choices: Choices) -> Outlines:
    diameter = recipe["diameter"] * choices.size
    mask = _mask(planes, diameter)
    depth = cv2.distanceTransform(mask, cv2.DIST_L2, 5)
    tops = (depth >= cv2.dilate(depth, disc(diameter / 3)) - 1) & (depth > diameter / 5)
    seeds = cv2.connectedComponents(cv2.dilate(tops.astype(np.uint8), disc(2)))[1]
    cells = grow(np.asarray(seeds, np.int32), mask > 0)
    return Outlines(cells, np.zeros_like(cells))


def grow_bodies(planes: Array, recipe: dict[str, Any], nuclei: Labels) -> Labels:
    return grow(nuclei, _mask(planes, recipe["diameter"]) > 0)
