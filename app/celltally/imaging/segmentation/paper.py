"""The first paper's two thresholds, as a method that people can choose."""

from collections.abc import Sequence
from dataclasses import asdict, replace

import numpy as np

from celltally.imaging import paper_segmentation
from celltally.imaging.growth import grow
from celltally.imaging.outlines import Outlines, central_cell
from celltally.imaging.paper_segmentation import SMALLEST_SHARE, PaperThresholds
from celltally.imaging.segmentation.channels import nucleus_channel
from celltally.imaging.segmentation.choices import Choices
from celltally.imaging.segmentation.planes import despeckled
from celltally.imaging.segmentation.recipes import Labels, Pixels, Recipe


def calibrate(
    sample: Sequence[Pixels],
    colour: bool,
    one_cell: bool,
    choices: Choices,
    channel_names: Sequence[str],
) -> Recipe:
    channel = nucleus_channel(sample, colour, choices, channel_names)
    thresholds = paper_segmentation.estimate_thresholds(sample, channel)
    return {
        "diameter": float(2 * np.sqrt(thresholds.min_area / SMALLEST_SHARE / np.pi)),
        "nucleus_channel": None if colour else channel,
        "one_cell": one_cell,
        "thresholds": asdict(thresholds),
    }


def segment(pixels: Pixels, recipe: Recipe, choices: Choices) -> Outlines:
    """Size scales the least area; sensitivity moves the high threshold. Nothing is split."""
    found = PaperThresholds(**recipe["thresholds"])
    gap = found.high - (found.low[found.nucleus_channel] or 0)
    step = max(gap, 0.25 * abs(found.high)) if choices.sensitivity < 0 else 0.75 * gap
    high, area = found.high - choices.sensitivity * step, round(found.min_area * choices.size**2)
    outlines = paper_segmentation.segment(pixels, replace(found, high=high, min_area=area))
    return central_cell(outlines) if recipe["one_cell"] else outlines


def find_nuclei(pixels: Pixels, recipe: Recipe, cells: Labels) -> Labels:
    found = PaperThresholds(**recipe["thresholds"])
    return cells * (despeckled(pixels[found.nucleus_channel]) > found.high)


def grow_cells(pixels: Pixels, recipe: Recipe, nuclei: Labels) -> Labels:
    thresholds = PaperThresholds(**recipe["thresholds"])
    return grow(nuclei, paper_segmentation.cell_regions(pixels, thresholds))
