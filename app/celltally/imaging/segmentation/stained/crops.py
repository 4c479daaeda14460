"""The central cell of a crop: its darkest part is found first, then the body around that."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from celltally.imaging.outlines import Outlines, central_cell
from celltally.imaging.segmentation.choices import Choices
from celltally.imaging.segmentation.planes import filled
from celltally.imaging.segmentation.stained import fields, nuclei
from celltally.imaging.segmentation.stained.bodies import Surroundings, body, off_centre
from celltally.imaging.segmentation.stained.cutouts import cut_out, is_cut_out
from celltally.imaging.segmentation.stained.density import Array, density, main_plane, quantile

WORKING_SIDE = 180  # pixels; the nucleus is outlined at full size
OTHER_HUE = 15.0  # times what unmixing leaves of the neighbours, for a nucleus to differ from them
ALIKE = 0.7  # neighbours with this share of the centre's density are cells of its own kind
BLANK = 0.02  # density that noise reaches after smoothing


def calibrate(lights: Sequence[Array]) -> dict[str, Any]:
    """Decide once for the set whether the neighbours have another hue, or are like the cell."""
    seen = [_surroundings(_stains(planes), None) for planes in lights if not is_cut_out(planes)]
    views = [view for view in seen if view]
    hue = _hue(views)
    if hue is None and 2 * sum(map(_is_plain, views)) > len(lights):
        return {**fields.calibrate(lights), "hue": None, "as_field": True}
    areas = [np.count_nonzero(_cell(planes, hue, 0)) for planes in lights[:8]]
    diameter = max(4.0, 2 * float(np.sqrt(np.median(areas) / np.pi)))
    return {"diameter": diameter, "hue": hue, "as_field": False}


def _hue(views: Sequence[Surroundings]) -> list[float] | None:
    """The weights that cancel red cells, if most crops show some. They absorb the more blue."""
    hues = [(view.colour, *own) for view in views if (own := view.own_hue())]
    distinct = [
        weights
        for colour, weights, left in hues
        if colour @ weights > OTHER_HUE * left and weights[2] < 0
    ]
    return np.median(distinct, axis=0).tolist() if 2 * len(distinct) > len(hues) else None


def segment(planes: Array, recipe: dict[str, Any], choices: Choices) -> Outlines:
    """The cell has the number 1. Only a blank crop has none."""
    if recipe["as_field"]:
        found = central_cell(fields.segment(planes, recipe, choices))
        if found.cells[off_centre(found.cells.shape) < 0.1].any():
            return Outlines(found.cells.clip(0, 1), found.nuclei.clip(0, 1))
    cell = _cell(planes, recipe["hue"], choices.sensitivity)
    nucleus = np.zeros(cell.shape, np.int32)
    left, top, width, height = cv2.boundingRect(cell)
    if width:
        box = nuclei.window(top, left, top + height, left + width)
        nucleus[box] = nuclei.in_cell(main_plane(planes[:, box[0], box[1]]), cell[box] > 0)
    return Outlines(cell.astype(np.int32), nucleus)


def _cell(planes: Array, hue: list[float] | None, sensitivity: float) -> Array:
    if is_cut_out(planes):
        return cut_out(planes)
    around = _surroundings(_stains(planes), hue)
    if around is None:
        return np.zeros(planes.shape[1:], np.uint8)
    mask = body(around, hue is not None, sensitivity)
    if mask.shape == planes.shape[1:]:
        return mask
    smooth = cv2.resize(cv2.GaussianBlur(mask * 255, (3, 3), 0), planes.shape[:0:-1])
    return (smooth > smooth.max() // 2).view(np.uint8)  # type: ignore[no-any-return]


def _stains(planes: Array) -> Array:
    """(H, W, C) densities at the working size. The brightest tenth is taken for the ground."""
    shrink = max(1, max(planes.shape) / WORKING_SIDE)
    size = [max(1, round(side / shrink)) for side in planes.shape[:0:-1]]
    small = [cv2.resize(p.astype(np.float32), size, interpolation=cv2.INTER_AREA) for p in planes]
    small = [cv2.GaussianBlur(plane, (3, 3), 0.6) for plane in small]
    some = np.stack([plane.ravel()[::3] for plane in small], axis=1)
    brightness = some[:, len(small) // 2]
    ground = quantile(some[brightness >= quantile(brightness, 0.9)], 0.5)
    return np.stack([density(*pair) for pair in zip(small, ground, strict=True)], axis=2)


def _surroundings(stains: Array, hue: list[float] | None) -> Surroundings | None:
    """Seen from the most distinct dark region near the middle."""
    dense = stains[..., stains.shape[2] // 2]
    if dense.max() < BLANK:
        return None
    if hue is not None:  # so that a pale platelet outdoes the red cell beside it
        dense = dense + 2 * (stains @ np.array(hue, np.float32))
    weight = np.zeros_like(dense)
    weight[1:-1, 1:-1] = np.exp(-2 * off_centre(dense.shape)[1:-1, 1:-1])
    found = nuclei.steepest(nuclei.smoothed(dense, min(2, len(dense) / 50)), weight >= 0, weight)
    return None if found is None else Surroundings(stains, filled(found[0].view(np.uint8)) > 0)


def _is_plain(view: Surroundings) -> bool:
    """A red cell: nothing paler around it, and not opaque or no darker than its neighbours."""
    if quantile(view.dense[view.ring], 0.4) > 0.2 * view.darkness:
        return False
    if view.neighbours is None:
        return view.darkness < nuclei.OPAQUE
    theirs = quantile(view.neighbours, 0.75)[len(view.colour) // 2]
    return bool(view.darkness < max(nuclei.OPAQUE, theirs / ALIKE))
