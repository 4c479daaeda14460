"""Choose a method for a set of images, and hand the work to it.

A recipe is a dict that survives JSON. Every method's has `method`, `diameter` and
`nucleus_channel`. Methods are imported when used, as some of them start Numba.
"""

from collections import Counter
from collections.abc import Sequence
from importlib import import_module
from typing import Any, Protocol, cast

import numpy as np
from numpy.typing import NDArray

from celltally.errors import InputError
from celltally.imaging.outlines import Outlines
from celltally.imaging.segmentation.choices import Choices
from celltally.imaging.segmentation.survey import survey

Recipe = dict[str, Any]
Pixels = NDArray[Any]
Labels = NDArray[np.int32]
VOTERS = 25  # images that decide the polarity


class Segmenter(Protocol):
    """What the module of each method offers."""

    def calibrate(
        self,
        sample: Sequence[Pixels],
        colour: bool,
        one_cell: bool,
        choices: Choices,
        channel_names: Sequence[str],
    ) -> Recipe: ...
    def segment(self, pixels: Pixels, recipe: Recipe, choices: Choices) -> Outlines: ...
    def find_nuclei(self, pixels: Pixels, recipe: Recipe, cells: Labels) -> Labels: ...
    def grow_cells(self, pixels: Pixels, recipe: Recipe, nuclei: Labels) -> Labels: ...


def calibrate(
    sample: Sequence[Pixels],
    colour: bool,
    one_cell: bool,
    choices: Choices,
    channel_names: Sequence[str],
) -> Recipe:
    """The recipe for the set that these (C, H, W) images were drawn from."""
    counts = {len(pixels) for pixels in sample}
    if len(counts) != 1:
        raise InputError("Settings need one or more images with the same number of channels.")
    count, channel = counts.pop(), choices.nucleus_channel
    if channel is not None and not 0 <= channel < count:
        raise InputError(f"There is no channel {channel + 1}: the images have {count}.")
    method = _method(sample, colour, one_cell) if choices.method == "auto" else choices.method
    recipe = _segmenter(method).calibrate(sample, colour, one_cell, choices, channel_names)
    return {**recipe, "method": method, "channel_count": count}


def segment(pixels: Pixels, recipe: Recipe, choices: Choices) -> Outlines:
    return _segmenter_for(pixels, recipe).segment(pixels, recipe, choices)


def find_nuclei(pixels: Pixels, recipe: Recipe, cells: Labels) -> Labels:
    """The nuclei inside cells that were outlined elsewhere, under the cells' numbers."""
    return _segmenter_for(pixels, recipe).find_nuclei(pixels, recipe, cells)


def grow_cells(pixels: Pixels, recipe: Recipe, nuclei: Labels) -> Labels:
    """The cells around nuclei that were outlined elsewhere, under the nuclei's numbers."""
    return _segmenter_for(pixels, recipe).grow_cells(pixels, recipe, nuclei)


def _method(sample: Sequence[Pixels], colour: bool, one_cell: bool) -> str:
    if colour and one_cell:
        from celltally.imaging.segmentation.stained.cutouts import is_cut_out

        if 2 * sum(map(is_cut_out, sample[:VOTERS])) > len(sample[:VOTERS]):
            return "stained"
    voters = sample[:: 1 + len(sample) // VOTERS]
    votes = Counter(survey(pixels, colour, one_cell)["ground"] for pixels in voters)
    return "stained" if votes["bright"] > votes["dark"] else "fluorescent"


def _segmenter_for(pixels: Pixels, recipe: Recipe) -> Segmenter:
    if len(pixels) != recipe["channel_count"]:
        raise InputError(
            f"The image has {len(pixels)} channels, "
            f"but the settings were worked out for {recipe['channel_count']}."
        )
    return _segmenter(recipe["method"])


def _segmenter(method: str) -> Segmenter:
    return cast(Segmenter, import_module(f"celltally.imaging.segmentation.{method}"))
