"""Pixels as people see them: contrast, channel colours, outlines and crops."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

Rgb = tuple[int, int, int]
BLACK, WHITE, NUCLEUS_BLUE = (0, 0, 0), (255, 255, 255), (40, 90, 255)
STAINS = ((0, 255, 60), (255, 40, 160), (255, 200, 0), (0, 220, 220), (255, 90, 0))
PRIMARIES = ((255, 0, 0), (0, 255, 0), (0, 0, 255))
CELL_EDGE, NUCLEUS_EDGE = (255, 214, 10), (90, 200, 250)
SHADOW, SHADOW_ALPHA = (0, 0, 0), 150
HOT_PIXELS = 10  # so many are passed over even in a small image
SMALLEST_FRAME = 20  # around a cell in its field, in drawn pixels
PIXELS_AT_ONCE = 2**15  # few enough to stay in the processor's cache


@dataclass(frozen=True)
class Look:
    contrast: Sequence[Sequence[float]]  # the values shown as black and as full, per channel
    colours: Sequence[Rgb]


@dataclass(frozen=True)
class Adjustment:
    """Relative to a look, so that images with one contrast still have one afterwards."""

    gains: Sequence[float] = ()  # per channel; 0 hides it
    blacks: Sequence[float] = ()  # per channel: the share of its range that becomes black
    alone: int | None = None  # the index of the one channel to show, in grey

    def applied_to(self, look: Look) -> Look:
        count = len(look.colours)
        gains, blacks = self.gains or [1] * count, self.blacks or [0] * count
        contrast, colours = [], []
        for index, (low, high) in enumerate(look.contrast):
            black = low + blacks[index] * (high - low)
            contrast.append((black, black + (high - black) / (gains[index] or 1)))
            colour = look.colours[index] if self.alone is None else WHITE
            colours.append(colour if gains[index] and self.alone in (None, index) else BLACK)
        return Look(contrast, colours)


def estimate_contrast(sample: Sequence[NDArray[Any]], colour: bool) -> list[list[float]]:
    """One range for all the images, so that brightness keeps its meaning between them."""
    if colour and sample[0].dtype == np.uint8:
        return [[0.0, 255.0]] * 3
    ranges = np.array([_range(pixels) for pixels in sample])
    low, high = np.median(ranges[:, 0], axis=0), np.quantile(ranges[:, 1], 0.9, axis=0)
    if colour:  # a common range keeps the hues
        low, high = np.full(3, low.min()), np.full(3, high.max())
    return np.column_stack([low, np.where(high > low, high, low + 1)]).tolist()  # type: ignore[no-any-return]


def channel_colours(channels: int, colour: bool, nucleus_channel: int | None) -> list[Rgb]:
    if colour or channels == 1:
        return list(PRIMARIES) if colour else [WHITE]
    colours: list[Rgb] = [STAINS[index % len(STAINS)] for index in range(channels)]
    if nucleus_channel is not None:
        colours.insert(nucleus_channel, NUCLEUS_BLUE)
    return colours[:channels]


def crop_side(shape: Sequence[int], box: Sequence[int], usual: int, span: float = 1) -> int:
    """`span` times the usual side, unless the cell needs more or the image has less."""
    top, left, bottom, right = box
    return max(min(round(usual * span), max(shape)), bottom - top + 4, right - left + 4)


def draw_crop(
    pixels: NDArray[Any],
    look: Look,
    box: Sequence[int],
    patch: NDArray[np.uint8] | None,
    side: int,
    size: int,
) -> Image.Image:
    """A square of `side` image pixels around a cell's box, drawn `size` pixels wide."""
    box_top, box_left, bottom, right = box
    top, left = (box_top + bottom - side) // 2, (box_left + right - side) // 2
    step = max(side // (2 * size), 1)
    window = pixels[:, max(top, 0) : top + side : step, max(left, 0) : left + side : step]
    square = Image.new("RGB", (-(-side // step),) * 2)
    square.paste(_composite(window, look), (max(-left, 0) // step, max(-top, 0) // step))
    picture = square.resize(
        (size, size), Image.Resampling.BICUBIC, (0, 0, side / step, side / step)
    )
    if patch is not None:
        region = Image.new("L", (side, side))
        region.paste(
            Image.fromarray((patch > 0).view(np.uint8) * 255), (box_left - left, box_top - top)
        )
        inside = np.asarray(region.resize((size, size), Image.Resampling.BILINEAR)) > 32
        # The line runs just outside the cell, so that it hides none of it.
        picture.paste(CELL_EDGE, mask=Image.fromarray(_edges(inside) & ~inside))
    return picture


def draw_field(pixels: NDArray[Any], look: Look, longest: int) -> Image.Image:
    height, width = pixels.shape[1:]
    scale = longest / max(height, width)
    step = max(int(0.5 / scale), 1)
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    return _composite(pixels[:, ::step, ::step], look).resize(size, Image.Resampling.BICUBIC)


def draw_frame(picture: Image.Image, box: Sequence[int], scale: float) -> None:
    """Around one cell, with lines from the picture's edges that lead the eye to it."""
    top, left, bottom, right = (edge * scale for edge in box)
    x, y = (left + right) / 2, (top + bottom) / 2
    reach = max(bottom - top + 8, right - left + 8, SMALLEST_FRAME) / 2
    pen, (width, height) = ImageDraw.Draw(picture), picture.size
    for colour, thickness in ((SHADOW, 3), (CELL_EDGE, 1)):
        for start, end in ((-width, x - reach), (x + reach, 2 * width)):
            pen.line((start, y, end, y), colour, thickness)
        for start, end in ((-height, y - reach), (y + reach, 2 * height)):
            pen.line((x, start, x, end), colour, thickness)
        pen.rectangle((x - reach, y - reach, x + reach, y + reach), None, colour, thickness + 1)


def shown_places(picture: Image.Image, shape: Sequence[int]) -> list[NDArray[np.int64]]:
    """The row of an image of this shape under each of the picture's rows; then the columns."""
    sides = zip((picture.height, picture.width), shape, strict=True)
    return [((np.arange(drawn) + 0.5) * stored / drawn).astype(int) for drawn, stored in sides]


def draw_outlines(picture: Image.Image, cells: NDArray[Any], nuclei: NDArray[Any]) -> None:
    """Trace two label images of the whole field onto its picture."""
    rows, columns = shown_places(picture, cells.shape)
    for numbers, colour in ((nuclei, NUCLEUS_EDGE), (cells, CELL_EDGE)):
        shown = numbers[rows][:, columns]
        edges = _edges(shown)
        picture.paste(colour, mask=Image.fromarray(edges & (shown > 0)))
    # Yellow alone is lost on a pale smear.
    picture.paste(SHADOW, mask=Image.fromarray((edges & (shown == 0)) * np.uint8(SHADOW_ALPHA)))


def as_png(picture: Image.Image) -> bytes:
    """Twice as fast as Pillow, which tries every filter on every row."""
    return bytes(imagecodecs.png_encode(np.asarray(picture), 1, filter=imagecodecs.PNG.FILTER.UP))


def _range(pixels: NDArray[Any]) -> NDArray[Any]:
    """Percentiles, so that a few hot pixels do not darken everything."""
    step = max(max(pixels.shape[1:]) // 512, 1)
    sample = pixels[:, ::step, ::step]
    top = np.clip(100 - 100 * HOT_PIXELS / sample[0].size, 98, 99.9)
    return np.percentile(sample, (1, top), axis=(1, 2))


def _composite(pixels: NDArray[Any], look: Look) -> Image.Image:
    low, high = np.array(look.contrast, np.float64).T[:, :, None, None]
    low, slope = low.astype(np.float32), (1 / (high - low)).astype(np.float32)
    colours = np.array(look.colours, np.float32).T
    planes = np.empty((3, *pixels.shape[1:]), np.uint8)
    rows = max(PIXELS_AT_ONCE // pixels.shape[2], 1)
    for top in range(0, pixels.shape[1], rows):
        levels = ((pixels[:, top : top + rows].astype(np.float32) - low) * slope).clip(0, 1)
        planes[:, top : top + rows] = (np.einsum("rc,cyx->ryx", colours, levels) + 0.5).clip(0, 255)
    return Image.merge("RGB", [Image.fromarray(plane) for plane in planes])


def _edges(numbers: NDArray[Any]) -> NDArray[np.bool_]:
    """The pixels that differ from one of their four neighbours."""
    edges = np.zeros(numbers.shape, bool)
    down, across = numbers[1:] != numbers[:-1], numbers[:, 1:] != numbers[:, :-1]
    edges[1:] |= down
    edges[:-1] |= down
    edges[:, 1:] |= across
    edges[:, :-1] |= across
    return edges
