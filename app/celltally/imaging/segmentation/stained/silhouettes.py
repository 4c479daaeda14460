"""The solid shapes of stained objects.

The threshold alone would leave a red cell's pale centre open. Filling every hole would also fill
the gaps that several cells enclose. So each hole is judged.
"""

import cv2
import numpy as np

from celltally.imaging.segmentation import basins
from celltally.imaging.segmentation.basins import COUNT, LIGHT, TOP, WEIGHT
from celltally.imaging.segmentation.planes import disc
from celltally.imaging.segmentation.stained.clumps import fullness, pieces
from celltally.imaging.segmentation.stained.density import TINY, Array, steepness
from celltally.imaging.segmentation.stained.illumination import Stain

EDGE = 0.45  # an edge lies at this share of the density just inside it
PALEST, DARKEST = 0.25, 0.6  # and between these shares of the typical cell's
LARGEST_CENTRE = 0.8  # in squared diameters
TRIAL_DIAMETER = 10  # pixels that are enough to try how a filling would split


def silhouettes(stain: Stain, level: float, diameter: float, sensitivity: float) -> Array:
    """A uint8 mask of the objects whose typical density is `level`."""
    if stain.is_blank(level, sensitivity):
        return np.zeros(stain.dense.shape, np.uint8)
    ease = 2.0**-sensitivity
    least = max(ease * PALEST * level, ease**0.5 * stain.floor)
    cut: Array = cv2.dilate(stain.dense, np.ones((int(diameter / 4) | 1,) * 2, np.uint8))
    cut *= EDGE
    mask = (stain.dense > cut.clip(least, max(least, DARKEST * level), out=cut)).view(np.uint8)
    count, holes = cv2.connectedComponents(1 - mask, connectivity=4)
    solid = _are_pale_centres(holes, count, stain.dense, level, diameter)
    solid[0] = True
    return np.asarray(solid.view(np.uint8).take(np.asarray(holes, np.int32)))


def _are_pale_centres(
    holes: Array, count: int, dense: Array, level: float, diameter: float
) -> Array:
    """No one sign is reliable, so they vote. Each is scaled so that 1 is a clear yes."""
    rim: Array = cv2.dilate((holes == 0).view(np.uint8), disc(1)).astype(np.float32)
    depth: Array = level - dense
    table = basins.describe(holes, count - 1, depth, steepness(dense) * rim, rim).table
    small = table[:, COUNT] < LARGEST_CENTRE * diameter**2
    outer = max(table[~small, LIGHT].sum() / max(table[~small, WEIGHT].sum(), 1), TINY)
    sharpness = table[:, LIGHT] / np.maximum(table[:, WEIGHT], 1) / outer
    tint = 1 - table[:, TOP] / level
    within, width, host_fullness = _trial(holes, small, diameter)
    votes = (
        ((fullness(table) - 0.85) / 0.1).clip(-1, 1)  # a gap has hollow sides
        + ((0.85 - sharpness) / 0.2).clip(-1, 2)  # and edges as sharp as the cells' own
        + ((tint - 0.05) / 0.15).clip(-1, 2)  # and is as clear as the ground
        + ((within - 0.85) / 0.1).clip(-1.5, 1.5)
        + ((1.3 - width) / 0.15).clip(-2, 0)
        + ((host_fullness - 0.95) / 0.02).clip(-1, 1.5)
    )
    return np.asarray(small & (votes > 0))


def _trial(holes: Array, small: Array, diameter: float) -> tuple[Array, Array, Array]:
    """Fill every hole and split: a pale centre then lies within one round piece of a cell's size.

    For each hole, gives its share in its main piece, and that piece's width and fullness.
    """
    step = max(1, int(diameter / TRIAL_DIAMETER))
    coarse = np.ascontiguousarray(holes[::step, ::step])
    solid = small.view(np.uint8).take(coarse) | (coarse == 0)
    labels, table = pieces(solid, np.zeros(solid.shape, np.float32), diameter / step, 0)
    where = np.flatnonzero(solid & (coarse > 0))
    hole, piece = coarse.take(where).astype(np.int64), labels.take(where)
    pairs, sizes = np.unique(hole * len(table) + piece, return_counts=True)
    order = np.argsort(sizes, kind="stable")  # the largest is written last
    owners, hosts = np.divmod(pairs[order], len(table))
    host, most = np.zeros((2, len(small)), np.intp)
    host[owners], most[owners] = hosts, sizes[order]
    within = (most + 0.5) / (np.bincount(hole, minlength=len(small)) + 0.5)
    return within, table[host, TOP] * 2 * step / diameter, fullness(table)[host]
