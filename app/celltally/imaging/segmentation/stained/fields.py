"""Whole fields of stained cells: which kind they are, and at what scale to work."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from celltally.imaging.outlines import Outlines
from celltally.imaging.segmentation import tiles
from celltally.imaging.segmentation.aperture import aperture_of
from celltally.imaging.segmentation.choices import Choices
from celltally.imaging.segmentation.planes import busiest_windows, enlarged, enlarged_labels, shrunk
from celltally.imaging.segmentation.stained import counterstain, cytology, smears
from celltally.imaging.segmentation.stained.clumps import typical_diameter
from celltally.imaging.segmentation.stained.density import Array, Labels

WORKING_DIAMETER = 32  # pixels that are enough for the spikes of a burr cell
WINDOW, WINDOWS = 400, 6  # what calibration looks at, in pixels of the working scale
FIRST_GUESS = 40.0
TISSUE = 3.0  # nuclear diameters, beyond which a stained patch is not one cell


def calibrate(lights: Sequence[Array]) -> dict[str, Any]:
    """`diameter` is the nuclei's if the cells are `nucleated`, else the cells'."""
    some = [_unframed(planes) for planes in lights[:: 1 + (len(lights) - 1) // WINDOWS]]
    diameter, occupied = _diameter(some)
    factor = _factor(diameter / 2)
    nuclear = [cytology.nuclear_areas(window) for window in _windows(some, factor)]
    if 2 * sum(areas.any() for areas in nuclear) > occupied:
        return {"diameter": typical_diameter(np.concatenate(nuclear)) * factor, "nucleated": True}
    plain = {"diameter": diameter, "nucleated": False}
    return _counterstained(_windows(some, 1), diameter) or plain


def _counterstained(windows: Sequence[Array], patch: float) -> dict[str, Any] | None:
    """The recipe for a section, if what was measured were patches of tissue, `patch` wide."""
    if 2 * sum(map(counterstain.shows_the_cells, windows)) <= len(windows):
        return None
    diameter = cytology.nuclear_diameter([counterstain.haematoxylin(one) for one in windows])
    recipe = {"diameter": diameter, "nucleated": True, "counterstained": True}
    return recipe if patch > TISSUE * diameter else None


def _diameter(lights: Sequence[Array]) -> tuple[float, int]:
    """Outline with a guess and measure, until the two agree. Also counts fields with cells."""
    diameter = FIRST_GUESS
    for _ in range(5):
        guess, factor = diameter, _factor(diameter)
        found = [smears.areas(window, guess / factor) for window in _windows(lights, factor)]
        occupied = sum(bool(areas.any()) for areas in found)
        diameter = typical_diameter(np.concatenate(found)) * factor if occupied else guess
        if abs(diameter / guess - 1) < 0.15:
            break
    return diameter, occupied


def _windows(lights: Sequence[Array], factor: int) -> list[Array]:
    return [_shrunk(busiest_windows(planes, WINDOW * factor, 1)[0], factor) for planes in lights]


def segment(planes: Array, recipe: dict[str, Any], choices: Choices) -> Outlines:
    """Outline every cell, also those that the frame cuts."""
    if recipe.get("counterstained"):
        planes = counterstain.haematoxylin(planes)
    diameter = recipe["diameter"] * choices.size
    factor, kind = _factor(diameter), cytology if recipe["nucleated"] else smears
    outline = partial(kind.segment, diameter=diameter / factor, choices=choices)
    margin = round(kind.SPAN * diameter / factor)
    found = _in_view(
        _shrunk(planes, factor), partial(tiles.in_tiles, outline=outline, margin=margin)
    )
    if factor == 1:
        return found
    cells, nuclei = (
        _enlarged(part, factor, planes.shape[1:]) for part in (found.cells, found.nuclei)
    )
    return Outlines(cells, nuclei * (nuclei == cells))


def _in_view(planes: Array, outline: Callable[[Array], Outlines]) -> Outlines:
    """An eyepiece's black frame is no stain, and holds no cells."""
    if (aperture := aperture_of(planes)) is None:
        return outline(planes)
    found, seen = outline(aperture.cleared(planes)), ~aperture.stop(planes.shape[1:])
    return Outlines(found.cells * seen, found.nuclei * seen)


def _unframed(planes: Array) -> Array:
    aperture = aperture_of(planes)
    return aperture.cleared(planes) if aperture else planes


def _factor(diameter: float) -> int:
    return max(1, int(diameter / WORKING_DIAMETER))


def _shrunk(planes: Array, factor: int) -> Array:
    return (
        planes if factor == 1 else np.stack([shrunk(p.astype(np.float32), factor) for p in planes])
    )


def _enlarged(labels: Labels, factor: int, shape: tuple[int, ...]) -> Labels:
    """Without the steps of the blocks, which would pass for a rough outline."""
    inside = enlarged((labels > 0).view(np.uint8) * 255, factor, shape) > 127
    return enlarged_labels(labels, factor, inside)
