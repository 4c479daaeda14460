"""A scale bar drawn into a picture, so that it stays true at whatever size that is shown."""

from functools import lru_cache
from math import floor, log10

from PIL import Image, ImageDraw, ImageFont

LONGEST = 0.3  # of the picture's width
MARGIN, THICKNESS = 6, 3
INK, EDGE = (255, 255, 255), (0, 0, 0)


def round_length(most: float) -> float:
    """The largest of 1, 2 and 5 times a power of ten that is at most this."""
    power = 10.0 ** floor(log10(most))
    return max((n * power for n in (2, 5) if n * power <= most), default=power)


def draw_scale_bar(picture: Image.Image, pixels_across: float, pixel_um: float | None) -> None:
    """`pixels_across` is how many of the image's own pixels the picture's width shows."""
    across = pixels_across * (pixel_um or 1)
    length = round_length(LONGEST * across)
    right, top = (
        MARGIN + round(picture.width * length / across),
        picture.height - MARGIN - THICKNESS,
    )
    picture.paste(EDGE, (MARGIN - 1, top - 1, right + 1, top + THICKNESS + 1))
    picture.paste(INK, (MARGIN, top, right, top + THICKNESS))
    caption = _caption(f"{length:g}", bool(pixel_um), 11 + picture.width // 80)
    picture.paste(caption, (MARGIN - 1, top - caption.height - 1), caption)


@lru_cache(maxsize=64)
def _caption(number: str, micrometres: bool, points: int) -> Image.Image:
    font, text = ImageFont.load_default(points), f"{number} {'um' if micrometres else 'px'}"
    caption = Image.new("RGBA", (round(font.getlength(text)) + 3, round(1.15 * points) + 1))
    pen, base = ImageDraw.Draw(caption), round(0.85 * points)
    pen.text((1, base), text, INK, font, "ls", stroke_width=1, stroke_fill=EDGE)
    if micrometres:  # Pillow's font has no µ, so the u gets its stem
        left = 1 + round(font.getlength(f"{number} ") + 0.07 * points)
        right, bottom = left + points // 18, base + points // 5
        pen.rectangle((left - 1, base, right + 1, bottom + 1), EDGE)
        pen.rectangle((left, base - points // 3, right, bottom), INK)
    return caption
