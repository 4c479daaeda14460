"""In place of the picture of a cell from a table: which row it is, and what stands out."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

SHOWN = 5
REACH = 4  # a full bar, in standard deviations
MARGIN = 7
GROUND, INK, FAINT, TRACK = "#14171c", "#f2f4f7", "#aab2bf", "#2c323c"
ABOVE, BELOW = "#e69f00", "#56b4e9"


def draw_card(
    titles: Sequence[str], names: Sequence[str], row: NDArray[Any], others: NDArray[Any], size: int
) -> Image.Image:
    """Three lines of titles, and the features in which `row` is furthest from `others`."""
    card = Image.new("RGB", (size, size), GROUND)
    pen, width = ImageDraw.Draw(card), size - 2 * MARGIN
    for top, points, title in zip((4, 23, 37), (15, 11, 11), titles, strict=True):
        # On the right, as the labelling page puts its hints on the left.
        pen.text((size - MARGIN, top), _fitting(title, points, width), INK, _font(points), "ra")
    scores, step = _scores(row, others), (size - 60) // SHOWN
    unusual = [i for i in np.argsort(-np.abs(scores), kind="stable") if not np.isnan(row[i])]
    for top, index in zip(range(58, size - step + 1, step), unusual, strict=False):
        value = f"{row[index]:.5g}"
        room = width - _font(11).getlength(value) - MARGIN
        pen.text((MARGIN, top), _fitting(names[index], 11, room), FAINT, _font(11))
        pen.text((size - MARGIN, top), value, INK, _font(11), anchor="ra")
        left, right = sorted(
            (size / 2, size / 2 + np.clip(scores[index] / REACH, -1, 1) * width / 2)
        )
        pen.rectangle((MARGIN, top + 16, size - MARGIN, top + 19), TRACK)
        pen.rectangle((left, top + 16, right, top + 19), ABOVE if scores[index] > 0 else BELOW)
    return card


def _scores(row: NDArray[Any], others: NDArray[Any]) -> NDArray[np.float64]:
    values = np.ma.masked_invalid(np.vstack([row, others]).astype(np.float64))
    return np.asarray(((values[0] - values.mean(axis=0)) / values.std(axis=0)).filled(0))


def _fitting(text: str, points: int, width: float) -> str:
    """Shortened in the middle: names begin alike, and end alike."""
    kept, shown = min(len(text), 60), text if len(text) <= 60 else "…" * 60
    while kept and _font(points).getlength(shown) > width:
        kept -= 1
        shown = f"{text[: kept // 3]}…{text[len(text) - kept + kept // 3 :]}"
    return shown


@cache
def _font(points: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(points)
