"""Fields in which every cell has a dark nucleus: the nuclei are found, then grown into bodies."""

import cv2
import numpy as np

from celltally.imaging.growth import grow
from celltally.imaging.outlines import Outlines
from celltally.imaging.segmentation.basins import COUNT
from celltally.imaging.segmentation.choices import Choices
from celltally.imaging.segmentation.planes import blurred, filled, ground
from celltally.imaging.segmentation.stained.clumps import kept, pieces, typical_diameter
from celltally.imaging.segmentation.stained.density import (
    Array,
    Labels,
    disc,
    main_plane,
    otsu,
    quantile,
)
from celltally.imaging.segmentation.stained.illumination import Stain, few, stain_of
from celltally.imaging.segmentation.stained.overlaps import cut_overlaps

SPAN = 14.0  # nuclear diameters within which the ground shows
REACH = 4.0  # and that a body extends beyond its nucleus at most
DISTINCT = 1.8  # nuclei are at least this many times as dense as bodies
TISSUE = 0.8  # share of a field that no countable smear covers
SPECK = 0.15  # share of the typical area below which nothing is a nucleus


def nuclei_in(planes: Array) -> tuple[float, Array]:
    """The share of the stained area that is in cells with a nucleus, and the nuclei's areas."""
    stain = stain_of(main_plane(planes), 30, max(planes.shape) / 2)
    body = _bodies(stain, 0)
    values = few(stain.dense)[few(body) > 0]
    if values.size == 0:
        return 0.0, values
    cut = otsu(values)
    pale, deep = values[values < cut], values[values >= cut]
    if not (pale.size and deep.size) or deep.mean() < DISTINCT * quantile(pale, 0.5):
        return 0.0, values[:0]
    dark = cv2.morphologyEx((stain.dense > cut).view(np.uint8), cv2.MORPH_OPEN, disc(2))
    share = 1.0 if body.mean() > TISSUE else _nucleated_share(body, dark, stain.dense)
    return share, pieces(dark, stain.dense, 10, 0)[1][:, COUNT]


def _nucleated_share(body: Array, dark: Array, dense: Array) -> float:
    """Nuclei lie deep in their cells. A red cell's dark ring, and an overlap, reach the edge."""
    cells, table = pieces(filled(dark) | body, dense, 10, -0.5)
    edge = cv2.dilate((cells == 0).view(np.uint8), disc(3)) > 0
    seams = cv2.morphologyEx(cells.astype(np.float32), cv2.MORPH_GRADIENT, disc(1)) > 0
    inner, outer, rim = (
        np.bincount(cells[part], minlength=len(table))
        for part in (dark > 0, (edge | seams) & (dark > 0), edge | seams)
    )
    areas = table[:, COUNT]
    nucleated = (inner > 0.01 * areas) & (outer * areas < 0.35 * inner * rim)
    return float(areas[nucleated].sum() / max(areas.sum(), 1))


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
    cut = max(stain.floor, 0.5 * level * 1.6**-choices.sensitivity)
    mask = filled(
        cv2.morphologyEx((excess > cut).view(np.uint8), cv2.MORPH_OPEN, disc(diameter / 10))
    )
    nuclei, table = pieces(mask, excess, diameter, choices.splitting)
    nuclei, table = kept(nuclei, table, table[:, COUNT] > SPECK * np.pi * diameter**2 / 4)
    cut_overlaps(nuclei, table, diameter, choices.splitting)
    return nuclei


def _bodies(stain: Stain, sensitivity: float) -> Array:
    """Everything stained, however much darker the nuclei are."""
    values = few(stain.dense)
    stained = values[values > 2 * stain.floor]
    level = float(quantile(stained, 0.35)) if stained.size else 0.0
    return (stain.dense > max(stain.floor, 0.5 * level * 2.0**-sensitivity)).view(np.uint8)  # type: ignore[no-any-return]


def _grown(stain: Stain, nuclei: Labels, diameter: float, sensitivity: float) -> Labels:
    near = cv2.distanceTransform((nuclei == 0).view(np.uint8), cv2.DIST_L2, 3) < REACH * diameter
    body = cv2.morphologyEx(_bodies(stain, sensitivity), cv2.MORPH_CLOSE, disc(1))
    return grow(nuclei, near & (body > 0))
