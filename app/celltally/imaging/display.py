"""Pixels as people see them: contrast, channel colours, outlines and crops."""

from collections.abc import Sequence
from dataclasses import dataclass
from io import BytesIO
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Rgb = tuple[int, int, int]
WHITE, NUCLEUS_BLUE = (255, 255, 255), (40, 90, 255)
STAINS = ((0, 255, 60), (255, 40, 160), (255, 200, 0), (0, 220, 220), (255, 90, 0))
PRIMARIES = ((255, 0, 0), (0, 255, 0), (0, 0, 255))
CELL_EDGE, NUCLEUS_EDGE = (255, 214, 10), (90, 200, 250)
SHADOW, SHADOW_ALPHA = (0, 0, 0), 150


@dataclass(frozen=True)
class Look:
    contrast: Sequence[Sequence[float]]  # the values shown as black and as full, per channel
    colours: Sequence[Rgb]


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
    side = max(min(side, max(pixels.shape[1:])), bottom - box_top + 4, right - box_left + 4)
    top, left = (box_top + bottom - side) // 2, (box_left + right - side) // 2
    step = max(side // (2 * size), 1)
    window = pixels[:, max(top, 0) : top + side : step, max(left, 0) : left + side : step]
    square = Image.new("RGB", (-(-side // step),) * 2)
    square.paste(_composite(window, look), (max(-left, 0) // step, max(-top, 0) // step))
    picture = square.resize((size, size), Image.Resampling.BICUBIC)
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


def draw_outlines(picture: Image.Image, cells: NDArray[Any], nuclei: NDArray[Any]) -> None:
    """Trace two label images of the whole field onto its picture."""
    rows, columns = (
        ((np.arange(drawn) + 0.5) * stored / drawn).astype(int)
        for drawn, stored in zip((picture.height, picture.width), cells.shape, strict=True)
    )
    for numbers, colour in ((nuclei, NUCLEUS_EDGE), (cells, CELL_EDGE)):
        shown = numbers[rows][:, columns]
        edges = _edges(shown)
        picture.paste(colour, mask=Image.fromarray(edges & (shown > 0)))
    # Yellow alone is lost on a pale smear.
    picture.paste(SHADOW, mask=Image.fromarray((edges & (shown == 0)) * np.uint8(SHADOW_ALPHA)))


def as_png(picture: Image.Image) -> bytes:
    buffer = BytesIO()
    picture.save(buffer, "PNG", compress_level=1)
    return buffer.getvalue()


def _range(pixels: NDArray[Any]) -> NDArray[Any]:
    """Percentiles, so that a few hot pixels do not darken everything."""
    step = max(max(pixels.shape[1:]) // 512, 1)
    return np.percentile(pixels[:, ::step, ::step], (1, 99.9), axis=(1, 2))


def _composite(pixels: NDArray[Any], look: Look) -> Image.Image:
    low, high = np.array(look.contrast, np.float32).T
    levels = np.clip((np.moveaxis(pixels, 0, -1).astype(np.float32) - low) / (high - low), 0, 1)
    mixed = np.einsum("yxc,cr->yxr", levels, np.array(look.colours, np.float32))
    return Image.fromarray(np.minimum(mixed + 0.5, 255).astype(np.uint8))


def _edges(numbers: NDArray[Any]) -> NDArray[np.bool_]:
    """The pixels that differ from one of their four neighbours."""
    edges = np.zeros(numbers.shape, bool)
    down, across = numbers[1:] != numbers[:-1], numbers[:, 1:] != numbers[:, :-1]
    edges[1:] |= down
    edges[:-1] |= down
    edges[:, 1:] |= across
    edges[:, :-1] |= across
    return edges
