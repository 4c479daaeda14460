"""What is much darker than the red cells in a smear: a white cell's nucleus, or dirt."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from celltally.imaging.segmentation.basins import COUNT, LIGHT, X, Y
from celltally.imaging.segmentation.planes import disc
from celltally.imaging.segmentation.stained import nuclei
from celltally.imaging.segmentation.stained.density import (
    TINY,
    Array,
    Labels,
    density,
    main_plane,
    quantile,
)
from celltally.imaging.segmentation.stained.illumination import few

DARK = 2.0  # times the red cells' density; a pile of them gets there too, but keeps their hue
DARK_IN_GREY = 3.0
SMALLEST_NUCLEUS = 0.3  # of a red cell's area; a platelet is smaller
BLUER = 0.2  # by how much more a nucleus absorbs red than blue, over green, than red cells do
GREY = 0.3  # share of the red cells' colourfulness that dirt stays below


@dataclass(frozen=True)
class Smear:
    """A field's light, its density, and the density and diameter of its typical red cell."""

    planes: Array
    dense: Array
    level: float
    diameter: float

    @cached_property
    def ground(self) -> Array:
        return self._colour_where(few(self.dense) <= max(0, few(self.dense).min()))

    @cached_property
    def red_hue(self) -> Array:
        distances = np.abs(few(self.dense) - self.level)
        return self.hue(self._colour_where(distances <= quantile(distances, 0.02)))

    def hue(self, colours: Array) -> Array:
        """Densities over the green one's, for (..., 3) colours."""
        stains = density(colours.astype(np.float32), self.ground)
        return np.asarray(stains / np.maximum(stains[..., 1:2], TINY))

    def _colour_where(self, chosen: Array) -> Array:
        return np.array([few(plane)[chosen].mean() for plane in self.planes], np.float32)


def are_dirt(smear: Smear, table: Array) -> Array:
    """Dust and eyepiece pointers are dark and grey, where stain has a colour."""
    dark = table[:, LIGHT] > 1.3 * smear.level * table[:, COUNT]
    if len(smear.planes) == 1 or not dark.any() or smear.red_hue.mean() > 0.9:
        return np.zeros_like(dark)
    x, y = (table[dark][:, [X, Y]] / table[dark][:, [COUNT]]).astype(int).T
    hues = smear.hue(smear.planes[:, y, x].T)
    dark[dark] = np.abs(hues - 1).sum(axis=1) < GREY * np.abs(smear.red_hue - 1).sum()
    return np.asarray(dark)


def join_white_cells(smear: Smear, cells: Labels) -> Labels:
    """Make one cell, in place, of the pieces under each nucleus. Returns the nuclei."""
    found = np.zeros_like(cells)
    for box, dark in _dark_bodies(smear):
        window = cells[box]
        shares = np.bincount(window[dark]) / np.count_nonzero(dark)
        numbers = 1 + np.flatnonzero(shares[1:] > 0.15)
        if numbers.size:
            inside = np.isin(window, numbers)
            window[inside], found[box][inside] = numbers[0], 0
            plane = main_plane(smear.planes[:, box[0], box[1]])
            found[box][nuclei.in_cell(plane, inside)] = numbers[0]
    return np.asarray(found * (found == cells))


def _dark_bodies(smear: Smear) -> list[tuple[tuple[slice, slice], Array]]:
    """A window around each nucleus, and its mask there. Lobes that lie close count as one."""
    coloured = len(smear.planes) > 1
    dark: Array = (smear.dense > (DARK if coloured else DARK_IN_GREY) * smear.level).view(np.uint8)
    dark = cv2.morphologyEx(dark, cv2.MORPH_OPEN, disc(smear.diameter / 12))
    joined = cv2.dilate(dark, np.ones((int(smear.diameter / 5) | 1,) * 2, np.uint8))
    least, margin = SMALLEST_NUCLEUS * np.pi * smear.diameter**2 / 4, round(1.5 * smear.diameter)
    bodies = []
    for contour in cv2.findContours(joined, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        if cv2.contourArea(contour) > least:
            x, y, width, height = cv2.boundingRect(contour)
            top, left = max(0, y - margin), max(0, x - margin)
            box = slice(top, y + height + margin), slice(left, x + width + margin)
            own = cv2.fillPoly(np.zeros_like(dark[box]), [contour], 1, offset=(-left, -top))
            mask = np.logical_and(own, dark[box])
            if np.count_nonzero(mask) > least and (not coloured or _is_bluer(smear, box, mask)):
                bodies.append((box, mask))
    return bodies


def _is_bluer(smear: Smear, box: tuple[slice, slice], mask: Array) -> bool:
    hue = smear.hue(smear.planes[:, box[0], box[1]][:, mask].mean(axis=1))
    change = hue - smear.red_hue
    return bool(change[0] - change[2] > BLUER and hue[2] < 1 - BLUER)
