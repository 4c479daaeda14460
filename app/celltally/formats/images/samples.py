"""Turn stored samples into brightness values: palettes, inversion, ink and transparency."""

import numpy as np

from celltally.errors import InputError
from celltally.formats.images.stacks import Pixels, Stack


def brightness(stored: Pixels, stack: Stack) -> Pixels:
    """(samples, height, width) as stored, to values in which more means brighter."""
    if stack.model == "palette" and stack.palette is not None:
        is_tint = _is_tint(stack.palette)
        return stored[:1] if is_tint else stack.palette.take(stored[0], axis=1)
    values = _widened(stored[:-1] if has_transparency(stored, stack) else stored)
    if stack.model == "inverted":
        values = _inverted(values, stack.bits)
    if stack.model == "cmyk":
        values = _from_ink(values)
    return values * np.uint8(255 // (2**stack.bits - 1)) if stack.bits in (2, 4) else values


def has_transparency(stored: Pixels, stack: Stack) -> bool:
    """Scripts that save four measured channels often mark the last as alpha without meaning to."""
    return stack.alpha and (stack.bits <= 8 or bool(stored[-1].min() == stored[-1].max()))


def is_grey(rgb: Pixels) -> bool:
    return np.array_equal(rgb[0], rgb[1]) and np.array_equal(rgb[0], rgb[2])


def made_finite(pixels: Pixels) -> tuple[Pixels, int]:
    """Give NaN and infinities their channel's darkest or brightest value; also say how many."""
    if pixels.dtype.kind != "f" or (finite := np.isfinite(pixels)).all():
        return pixels, 0
    if not finite.any(axis=(1, 2)).all():
        raise InputError("The image is empty: in one channel no pixel holds a number.")
    low = pixels.min(axis=(1, 2), keepdims=True, where=finite, initial=np.inf)
    high = pixels.max(axis=(1, 2), keepdims=True, where=finite, initial=-np.inf)
    return np.fmin(np.fmax(pixels, low), high), int(finite.size - finite.sum())


def _is_tint(palette: Pixels) -> bool:
    """An even ramp from black to one colour only tints the stored values for display."""
    ramp = np.linspace(0, palette[:, -1].astype(float), 256, axis=1)
    return palette.shape[1] == 256 and ramp.max() > 127 and np.allclose(palette, ramp, atol=2)


def _widened(values: Pixels) -> Pixels:
    wider = {"bool": np.uint8, "float16": np.float32}.get(values.dtype.name)
    return values.astype(wider or values.dtype.newbyteorder("="), copy=False)


def _inverted(values: Pixels, bits: int) -> Pixels:
    if values.dtype.kind == "f":  # no full scale is defined, so mirror the range that is used
        finite = values[np.isfinite(values)]
        return np.subtract(finite.min() + finite.max(), values) if finite.size else values
    return np.subtract(2**bits - 1, values) if values.dtype.kind == "u" else np.invert(values)


def _from_ink(cmyk: Pixels) -> Pixels:
    full = np.iinfo(cmyk.dtype).max
    white = np.float32(1) - cmyk[3] / np.float32(full)
    rgb: Pixels = np.rint((full - cmyk[:3]) * white).astype(cmyk.dtype)
    return rgb
