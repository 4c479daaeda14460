"""Find the channel that shows the nuclei."""

import re
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from celltally.imaging.segmentation.choices import Choices
from celltally.imaging.segmentation.planes import blurred, busiest_windows, despeckled

DNA_STAINS = re.compile(r"dapi|hoechst|h33\d{3}|draq|h2b|to-?pro|\bdna\b|\bnuc(le|\b)", re.I)
LOOKED_AT, SIDE = 12, 384  # images, and pixels to a side of each
SOME_BLUE = 0.25  # of the liveliest colour's contrast; less may have leaked from the others


def nucleus_channel(
    sample: Sequence[NDArray[Any]], colour: bool, choices: Choices, names: Sequence[str]
) -> int:
    """A person's choice, or else the channel named for a DNA stain, or else the likeliest."""
    if choices.nucleus_channel is not None:
        return choices.nucleus_channel
    named = [index for index, name in enumerate(names) if DNA_STAINS.search(name or "")]
    candidates = named or list(range(len(sample[0])))
    if len(candidates) == 1:
        return candidates[0]
    some = sample[:: 1 + (len(sample) - 1) // LOOKED_AT]
    windows = [busiest_windows(pixels, SIDE, 1)[0] for pixels in some]
    if colour and _shows_blue(windows):
        return 2
    scores = [np.mean([_likeness(window[index]) for window in windows]) for index in candidates]
    return candidates[int(np.argmax(scores))]


def _shows_blue(windows: Sequence[NDArray[Any]]) -> bool:
    """Colour pictures show DNA in blue by custom, and a marker in some nuclei may look neater."""
    contrasts = np.sum([[blurred(despeckled(p), 1).std() for p in one] for one in windows], axis=0)
    return bool(contrasts[2] > SOME_BLUE * contrasts.max())


def _likeness(plane: NDArray[Any]) -> float:
    """Nuclei are solid ellipses of like size, which stand well apart from the ground."""
    smooth = blurred(despeckled(plane), 1)
    top = float(np.percentile(smooth, 99.5))
    grey = cv2.convertScaleAbs(
        np.minimum(smooth, top) - smooth.min(), alpha=255 / (top - float(smooth.min()) or 1)
    )
    mask = cv2.threshold(grey, 0, 1, cv2.THRESH_OTSU)[1]
    contours = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    areas = np.array([cv2.contourArea(contour) for contour in contours])
    if not areas.any() or mask.mean() > 0.7:
        return 0.0
    lengths = np.array([cv2.arcLength(contour, True) for contour in contours]).clip(1)
    roundness = np.average(4 * np.pi * areas / lengths**2, weights=areas)
    separation = np.corrcoef(grey.ravel(), mask.ravel())[0, 1] ** 2
    solid = min(1.0, float(areas.sum()) / float(mask.sum()))  # next to nothing for specks
    return float(roundness * separation * solid * np.median(areas[areas > 0]) ** 0.1)
