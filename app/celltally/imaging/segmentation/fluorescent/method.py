"""The four functions of the method for bright cells on a dark ground."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from celltally.imaging.outlines import Outlines
from celltally.imaging.segmentation.channels import nucleus_channel
from celltally.imaging.segmentation.choices import Choices
from celltally.imaging.segmentation.fluorescent import bodies, crops
from celltally.imaging.segmentation.fluorescent.dim_nuclei import with_dim_nuclei
from celltally.imaging.segmentation.fluorescent.grain import grain_of
from celltally.imaging.segmentation.fluorescent.nuclei import EDGE_LEVEL, Ruler, outline_nuclei
from celltally.imaging.segmentation.fluorescent.size import SMALLEST, typical_diameter, windows
from celltally.imaging.segmentation.planes import blurred, despeckled
from celltally.imaging.segmentation.recipes import Labels, Pixels, Recipe
from celltally.imaging.segmentation.tiles import in_tiles

FIELDS, CROPS = 16, 60  # of a sample that are looked at
FLOOR = 0.06  # of the light of the nuclei in the set's dimmer fields
MARGIN = 6  # diameters by which tiles overlap


def calibrate(
    sample: Sequence[Pixels],
    colour: bool,
    one_cell: bool,
    choices: Choices,
    channel_names: Sequence[str],
) -> Recipe:
    channel = nucleus_channel(sample, colour, choices, channel_names)
    sample = sample[:: 1 + (len(sample) - 1) // (CROPS if one_cell else FIELDS)]
    diameter = typical_diameter([pixels[channel] for pixels in sample], one_cell)
    views = windows(sample, diameter)
    surroundings = _surroundings(views, channel, diameter)
    shows_nuclei = not one_cell and surroundings["floor"] > 0  # noise alone would pass for grain
    grain = grain_of([view[channel] for view in views], diameter) if shows_nuclei else 0.0
    return {
        "diameter": round(diameter, 2),
        "nucleus_channel": None if colour else channel,
        "plane": channel,
        "one_cell": one_cell,
        "grain": round(grain, 2),
        **surroundings,
    }


def segment(pixels: Pixels, recipe: Recipe, choices: Choices) -> Outlines:
    ruler = _ruler(recipe, choices)
    if recipe["one_cell"]:
        return _central_cell(pixels, recipe, ruler)
    return in_tiles(
        pixels, lambda tile: _field(tile, recipe, ruler), round(MARGIN * ruler.diameter)
    )


def find_nuclei(pixels: Pixels, recipe: Recipe, cells: Labels) -> Labels:
    """In each cell, what is brighter than halfway from its dim parts to its brightest."""
    if not recipe["bodies"]:
        inside = cells * (segment(pixels, {**recipe, "one_cell": False}, Choices()).nuclei > 0)
        return np.asarray(inside, np.int32)
    smooth = blurred(despeckled(pixels[recipe["plane"]]), 0.08 * recipe["diameter"])
    places = np.flatnonzero(cells)
    numbers, values = cells.take(places), smooth.take(places)
    _, rows, areas = np.unique(numbers, return_inverse=True, return_counts=True)
    ranked, starts = values[np.lexsort((values, rows))], areas.cumsum() - areas
    halfway = (ranked[starts + areas // 5] + ranked[starts + areas * 49 // 50]) / 2
    nuclei = np.zeros(cells.shape, np.int32)
    nuclei.put(places, numbers * (values > halfway[rows]))
    return nuclei


def grow_cells(pixels: Pixels, recipe: Recipe, nuclei: Labels) -> Labels:
    if not recipe["bodies"] or not nuclei.any():
        return nuclei.copy()
    plane = pixels[recipe["plane"]]
    light = float(np.median(bodies.body_light(plane, recipe["diameter"])[nuclei > 0]))
    mask = bodies.body_mask(pixels, recipe["bodies"], recipe["diameter"], light)
    return bodies.grown(nuclei, mask, recipe["diameter"])


def _surroundings(images: Sequence[Pixels], channel: int, diameter: float) -> Recipe:
    """How faint a nucleus may be, where its edge lies, and which channels show bodies."""
    pairs = [(image, outline_nuclei(image[channel], Ruler(diameter))) for image in images]
    pairs = [(image, nuclei) for image, nuclei in pairs if nuclei.labels.any()]
    if not pairs:
        return {"floor": 0.0, "level": EDGE_LEVEL, "bodies": []}
    images, found = zip(*pairs, strict=True)
    shown = bodies.find_bodies(images, found, channel, diameter)
    # A nucleus that stands on a body has its edge that much higher.
    raised = sum(body["edge"] for body in shown if body["channel"] == channel)
    floor = FLOOR * float(np.quantile([nuclei.light for nuclei in found], 0.2))
    return {"floor": floor, "level": min(0.75, EDGE_LEVEL + raised), "bodies": shown}


def _ruler(recipe: Recipe, choices: Choices) -> Ruler:
    diameter = max(SMALLEST, recipe["diameter"] * choices.size)
    return Ruler(
        diameter,
        recipe["level"],
        recipe["floor"],
        choices.sensitivity,
        choices.splitting,
        recipe.get("grain", 0),
    )


def _field(pixels: Pixels, recipe: Recipe, ruler: Ruler) -> Outlines:
    plane = pixels[recipe["plane"]]
    bright = outline_nuclei(plane, ruler)
    nuclei = with_dim_nuclei(plane, bright, ruler)
    return Outlines(_cells(pixels, recipe, nuclei, bright.light, ruler.diameter), nuclei)


def _cells(pixels: Pixels, recipe: Recipe, nuclei: Labels, light: float, diameter: float) -> Labels:
    if not recipe["bodies"] or not light:
        return nuclei
    mask = bodies.body_mask(pixels, recipe["bodies"], diameter, light)
    return bodies.grown(nuclei, mask, diameter)


def _central_cell(pixels: Pixels, recipe: Recipe, ruler: Ruler) -> Outlines:
    # Somebody saw a cell here, so even a faint one counts.
    ruler = replace(ruler, floor=0, sensitivity=min(1, ruler.sensitivity + 0.5))
    nuclei = outline_nuclei(pixels[recipe["plane"]], ruler)
    numbers = crops.central_numbers(nuclei, ruler.diameter)
    cells = _cells(pixels, recipe, nuclei.labels, nuclei.light, ruler.diameter)
    return Outlines(crops.as_one(cells, numbers), crops.as_one(nuclei.labels, numbers))
