"""Of all the dark regions that a threshold can cut out, the nucleus has the steepest edge."""

import cv2
import numpy as np

from celltally.imaging.features.boxes import find_boxes
from celltally.imaging.segmentation.planes import disc, enlarged, filled
from celltally.imaging.segmentation.stained.density import (
    TINY,
    Array,
    Labels,
    density,
    main_plane,
    quantile,
    steepness,
)

LEVELS = 10
LADDER_SIDE = 64  # pixels across that are enough to choose a level
CROSS = disc(1)
GRANULE = 0.035  # radius of granules and clumps of chromatin, in cell widths
LOBE = 0.12  # least area of a further lobe, as a share of the main one
LIKE = 0.6  # share of the nucleus's depth above its level that makes another region its like
DISTINCT = 1.15  # a nucleus is this many times as dense as the cell's rim
OPAQUE = 0.8  # density that chromatin reaches and haemoglobin does not


def in_cells(planes: Array, cells: Labels) -> Labels:
    """The nucleus of each cell, with the cell's number."""
    nuclei = np.zeros_like(cells)
    boxes = find_boxes(cells, nuclei)
    for number, corners in zip(boxes.numbers, boxes.corners, strict=True):
        box = window(*corners)
        nuclei[box][in_cell(main_plane(planes[:, box[0], box[1]]), cells[box] == number)] = number
    return nuclei


def window(top: int, left: int, bottom: int, right: int) -> tuple[slice, slice]:
    """A box with a margin."""
    return slice(max(0, top - 3), bottom + 3), slice(max(0, left - 3), right + 3)


def in_cell(plane: Array, inside: Array) -> Array:
    """The nucleus, with all its lobes, in a window that holds one cell. A red cell has none."""
    radius = GRANULE * np.sqrt(np.count_nonzero(inside))
    dense = smoothed(density(plane, float(plane.max())), radius)
    core = cv2.erode(inside.view(np.uint8), disc(radius), borderValue=0)
    found = steepest(dense, inside, core)
    if found is None:
        return np.zeros_like(inside)
    nucleus = _tidied(_with_lobes(dense, inside, *found), dense, found[1], radius) & inside
    return np.asarray(nucleus & _is_nucleus(nucleus, dense, core, radius))


def _is_nucleus(region: Array, dense: Array, core: Array, radius: float) -> bool:
    """Unless it is nearly opaque, it must leave room for paler cytoplasm outside it."""
    depth = float(dense[region].mean())
    if depth > OPAQUE:
        return True
    rim = core > cv2.erode(core, disc(radius), borderValue=0)
    covered = np.count_nonzero(filled(region.view(np.uint8)) & rim) / np.count_nonzero(rim)
    return bool(covered < 0.7 and depth > DISTINCT * quantile(dense[rim], 0.25))


def smoothed(dense: Array, radius: float) -> Array:
    """A median over a granule's width: it takes out granules and leaves edges in place."""
    top = max(float(dense.max()), TINY)
    levels = cv2.convertScaleAbs(np.maximum(dense, 0), alpha=255 / top)
    median = cv2.medianBlur(levels, 2 * min(100, max(1, round(radius))) + 1)
    return cv2.GaussianBlur(median.astype(np.float32) * (top / 255), (3, 3), 0)


def steepest(dense: Array, inside: Array, weight: Array) -> tuple[Array, float] | None:
    """The best region over a ladder of levels, and its level. `weight` scales what edges count."""
    step = 1 + max(dense.shape) // (LADDER_SIDE + 1 + LADDER_SIDE // 2)
    few = np.s_[::step, ::step]
    small, within = np.ascontiguousarray(dense[few]), inside[few]
    values = np.sort(small[within])
    if values.size == 0:
        return None
    low, high = values[values.size // 10], values[-1 - values.size // 200]
    levels = low + (high - low) * np.arange(1, LEVELS + 1, dtype=np.float32) / (LEVELS + 1)
    # All levels lie in one tall image, a blank row apart, so that they are labelled at once.
    masks = np.zeros((LEVELS, len(small) + 1, small.shape[1]), np.uint8)
    masks[:, :-1] = (small > levels[:, None, None]) & within
    parts, scores = _scored(masks, steepness(small) * weight[few])
    if scores.max() <= 0:
        return None
    best = parts == scores.argmax()
    rung = best.argmax() // masks[0].size
    region = enlarged(best[rung, :-1].view(np.uint8), step, dense.shape, cv2.INTER_NEAREST)
    return (region > 0) & inside & (dense > levels[rung]), float(levels[rung])


def _scored(masks: Array, edges: Array) -> tuple[Array, Array]:
    """Number the regions. A steep edge all round counts most; size and roundness break ties."""
    tall = masks.reshape(-1, masks.shape[2])
    count, parts = cv2.connectedComponents(tall, connectivity=4)
    rim = np.flatnonzero(tall > cv2.erode(tall, CROSS, borderValue=0))
    owners = parts.take(rim)
    lengths = np.maximum(np.bincount(owners, minlength=count), 1)
    areas = np.bincount(parts.ravel(), minlength=count)
    slopes = np.bincount(owners, np.sqrt(edges.take(rim % masks[0].size)), count) / lengths
    roundness = np.minimum(1, 4 * np.pi * areas / lengths**2)
    return parts.reshape(masks.shape), slopes**2 * np.cbrt(areas) * np.sqrt(roundness)


def _with_lobes(dense: Array, inside: Array, seed: Array, level: float) -> Array:
    """The region under the seed, and others that are as dark and not much smaller."""
    parts, areas, means = _regions((dense > level) & inside, dense)
    main = np.bincount(parts[seed]).argmax()
    kept = (areas >= LOBE * areas[main]) & (means - level >= LIKE * (means[main] - level))
    kept[0] = False
    return np.asarray(kept.take(parts))


def _tidied(nucleus: Array, dense: Array, level: float, radius: float) -> Array:
    """Fill pale chromatin, but not the cytoplasm in a ring of lobes; shave off granules."""
    holes = filled(nucleus.view(np.uint8)) > nucleus
    if holes.any():
        parts, _, means = _regions(holes, dense)
        shallow = level - means < LIKE * (dense[nucleus].mean() - level)
        nucleus = nucleus | (holes & shallow.take(parts))
    shaved = cv2.morphologyEx(nucleus.view(np.uint8), cv2.MORPH_OPEN, disc(radius)) > 0
    return shaved if 2 * np.count_nonzero(shaved) > np.count_nonzero(nucleus) else nucleus


def _regions(mask: Array, dense: Array) -> tuple[Array, Array, Array]:
    """The numbered regions of a mask, their areas and their mean densities."""
    count, parts = cv2.connectedComponents(mask.view(np.uint8), connectivity=4)
    areas = np.bincount(parts[mask], minlength=count)
    return parts, areas, np.bincount(parts[mask], dense[mask], count) / np.maximum(areas, 1)
