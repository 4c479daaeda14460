"""Fields in which every cell has a dark nucleus: the nuclei are found, then grown into bodies."""

from collections.abc import Sequence

import cv2
import numpy as np

from celltally.imaging.growth import grow
from celltally.imaging.outlines import Outlines
from celltally.imaging.segmentation.basins import COUNT
from celltally.imaging.segmentation.choices import Choices
from celltally.imaging.segmentation.planes import blurred, disc, filled, ground
from celltally.imaging.segmentation.stained.clumps import fullness, kept, pieces, typical_diameter
from celltally.imaging.segmentation.stained.density import (
    Array,
    Labels,
    density,
    main_plane,
    otsu,
    quantile,
)
from celltally.imaging.segmentation.stained.illumination import Stain, few, stain_of
from celltally.imaging.segmentation.stained.overlaps import cut_overlaps

SPAN = 14.0  # nuclear diameters within which the ground shows
REACH = 4.0  # and that a body extends beyond its nucleus at most
DISTINCT = 1.8  # nuclei are at least this many times as dense as bodies
NUCLEATED = 0.7  # share of the stained area that must be in cells with a nucleus
ANY_DIAMETER = 30.0  # sets the smoothing while the size is not known
SPECK = 0.15  # share of the typical area below which nothing is a nucleus


def nuclear_areas(planes: Array) -> Array:
    """The areas of a field's nuclei, if it is cytology or a section; of a smear, none."""
    stain = stain_of(main_plane(planes), ANY_DIAMETER, max(planes.shape) / 2)
    body = _bodies(stain, 0)
    dark = _distinctly_dark(stain.dense, body)
    if not dark.any():
        return np.empty(0)
    areas, nucleated, rounded = _kinds(body, dark, stain.dense)
    cytology = areas[nucleated].sum() > NUCLEATED * areas.sum()
    # In a section the pale stain has no shape. In a smear it is red cells.
    section = areas[rounded & ~nucleated].sum() < dark.sum() and _are_solid_and_blue(planes, dark)
    return pieces(dark, stain.dense, 10, 0)[1][:, COUNT] if cytology or section else np.empty(0)


def nuclear_diameter(lights: Sequence[Array]) -> float:
    """Outline with a guess and measure, a few times over."""
    diameter = ANY_DIAMETER / 2
    for _ in range(3):
        stains = [stain_of(main_plane(planes), diameter, SPAN * diameter) for planes in lights]
        found = [_nuclei(stain, diameter, Choices()) for stain in stains]
        areas = np.concatenate([np.bincount(labels.ravel())[1:] for labels in found])
        diameter = typical_diameter(areas) if areas.any() else diameter
    return diameter


def _distinctly_dark(dense: Array, body: Array) -> Array:
    values = few(dense)[few(body) > 0]
    cut = otsu(values) if values.size else np.inf
    pale, deep = values[values < cut], values[values >= cut]
    if not (pale.size and deep.size) or deep.mean() < DISTINCT * quantile(pale, 0.5):
        return np.zeros_like(body)
    return cv2.morphologyEx((dense > cut).view(np.uint8), cv2.MORPH_OPEN, disc(2))


def _kinds(body: Array, dark: Array, dense: Array) -> tuple[Array, Array, Array]:
    """Each stained piece's area, whether it has a nucleus, and whether it is round.

    Nuclei lie deep in their cells. A red cell's dark ring, and an overlap, reach the edge.
    """
    cells, table = pieces(filled(dark) | body, dense, 10, -0.5)
    edge = cv2.dilate((cells == 0).view(np.uint8), disc(3)) > 0
    edge |= cv2.morphologyEx(cells.astype(np.float32), cv2.MORPH_GRADIENT, disc(1)) > 0
    inner, outer, rim = (
        np.bincount(cells[part], minlength=len(table))
        for part in (dark > 0, edge & (dark > 0), edge)
    )
    areas = table[:, COUNT]
    nucleated = (inner > 0.01 * areas) & (outer * areas < 0.35 * inner * rim)
    return areas, nucleated, (fullness(table) > 0.9) & (inner < 0.3 * areas)


def _are_solid_and_blue(planes: Array, dark: Array) -> bool:
    """Haematoxylin absorbs more red than blue, and a nucleus is no ring."""
    if len(planes) == 1 or filled(dark).sum() > 1.1 * dark.sum():
        return False
    deep, rest = (planes[:, dark == value].mean(axis=1, dtype=np.float32) for value in (1, 0))
    red, _, blue = density(deep, rest)
    return bool(red > blue)


def segment(planes: Array, diameter: float, choices: Choices) -> Outlines:
    """`diameter` is the typical nucleus's."""
    stain = stain_of(main_plane(planes), diameter, SPAN * diameter)
    nuclei = _nuclei(stain, diameter, choices)
    return Outlines(_grown(stain, nuclei, diameter, choices.sensitivity), nuclei)


def grow_bodies(planes: Array, nuclei: Labels) -> Labels:
    """The stained body around each given nucleus, with the nucleus's number."""
    areas = np.unique(nuclei[nuclei > 0], return_counts=True)[1]
    if areas.size == 0:
        return nuclei.copy()
    diameter = typical_diameter(areas)
    return _grown(stain_of(main_plane(planes), diameter, SPAN * diameter), nuclei, diameter, 0)


def _nuclei(stain: Stain, diameter: float, choices: Choices) -> Labels:
    """They stand out from their own cytoplasm, however dark that is."""
    smooth = blurred(stain.dense, diameter / 20)
    excess = smooth - ground(smooth, 2 * diameter)
    values = few(excess)
    level = float(quantile(values[values >= min(otsu(values), values.max())], 0.6))
    if stain.is_blank(level, choices.sensitivity):
        return np.zeros(excess.shape, np.int32)
    cut = max(stain.floor, 0.5 * level * 1.6**-choices.sensitivity)
    mask: Array = cv2.morphologyEx(
        (excess > cut).view(np.uint8), cv2.MORPH_OPEN, disc(diameter / 10)
    )
    nuclei, table = pieces(filled(mask), excess, diameter, choices.splitting)
    nuclei, table = kept(nuclei, table, table[:, COUNT] > SPECK * np.pi * diameter**2 / 4)
    cut_overlaps(nuclei, table, diameter, choices.splitting)
    return nuclei


def _bodies(stain: Stain, sensitivity: float) -> Array:
    """Everything stained, however much darker the nuclei are."""
    values = few(stain.dense)
    stained = values[values > 2 * stain.floor]
    level = float(quantile(stained, 0.35)) if stained.size else 0.0
    return (stain.dense > max(stain.floor, 0.5 * level * 2.0**-sensitivity)).view(np.uint8)


def _grown(stain: Stain, nuclei: Labels, diameter: float, sensitivity: float) -> Labels:
    near = cv2.distanceTransform((nuclei == 0).view(np.uint8), cv2.DIST_L2, 3) < REACH * diameter
    body = cv2.morphologyEx(_bodies(stain, sensitivity), cv2.MORPH_CLOSE, disc(1))
    return grow(nuclei, near & (body > 0))
