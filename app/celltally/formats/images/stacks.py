"""What every image reader hands over: a description of one position, and a way to get its planes.

A reader is a module with a context manager `open_stacks(path, companions)` that yields a list of
stacks from headers alone, and a row in `readers.py`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from celltally import limits
from celltally.errors import InputError, TooLargeError

Pixels = NDArray[Any]
Clock = Callable[[int], float | None]  # time point -> seconds since any one moment

DAMAGED = "The file is damaged or incomplete. Copy it again from its source."
INCOMPLETE = "The file is incomplete: it lacks planes that its description lists."
STOPPED = "The run was stopped early. Only what was taken in full was read."
LINE_SCAN = "It is a line scan, with no plane to count cells in."
SPECTRAL = (
    "It is a spectral scan, with no one plane to count cells in. Unmix it into channels first."
)


def unsupported(format_name: str) -> str:
    return f"The {format_name} format is not supported. Export the images as TIFF or OME-TIFF."


def steady(interval: float | None) -> Clock:
    return lambda time: time * interval if interval else None


NO_CLOCK = steady(None)


@dataclass(frozen=True)
class Stack:
    """One stage position. Its planes are decoded only when they are asked for."""

    width: int
    height: int
    dtype: np.dtype[Any]
    plane: Callable[[int, int, int], Pixels]  # (time, z, channel) -> (samples, height, width)
    channels: int = 1
    samples: int = 1  # values stored together per pixel, such as red, green, blue and alpha
    z: int = 1
    t: int = 1
    model: str = "grey"  # or "inverted", "palette", "rgb", "cmyk"
    bits: int = 8  # of one stored sample
    alpha: bool = False  # the last sample is marked as transparency
    palette: Pixels | None = None  # (3, entries), for the model "palette"
    channel_names: tuple[str, ...] = ()
    pixel_size_um: float | None = None
    notes: tuple[str, ...] = ()
    read_elsewhere: bool = False  # these planes are part of a set that another file begins
    counts_samples: bool = True  # whether `inspect` calls red, green and blue three channels
    clock: Clock = NO_CLOCK
    name: str = ""
    well: str | None = None
    site: int | None = None  # within the well, from 1
    is_plate: bool = False  # the file is a whole plate, however few wells it has
    no_field: str = ""  # why no cells can be counted in it


def check_stack(stack: Stack) -> None:
    """Refuse, before any decoding, what is too large or holds no brightness values."""
    if min(stack.width, stack.height, stack.channels, stack.z, stack.t) < 1:
        raise InputError("The image is empty: it has no pixels.")
    if stack.dtype.kind not in "buif":
        raise InputError(f"Pixels of the type {stack.dtype.name} are not supported.")
    layers = stack.channels * stack.samples * (3 if stack.model == "palette" else 1)
    check_size(layers, stack.height, stack.width, stack.dtype.itemsize)
    check_plane_count(stack.channels * stack.z * stack.t)


def check_size(channels: int, height: int, width: int, sample_bytes: int) -> None:
    if width * height > limits.FIELD_PIXELS:
        raise TooLargeError(
            f"The image is too large: {width:,} × {height:,} pixels, and the limit is "
            f"{limits.FIELD_PIXELS // 10**6} million. Cut it into tiles."
        )
    if channels > limits.CHANNELS:
        raise TooLargeError(
            f"The image has too many channels: {channels:,}, and the limit is {limits.CHANNELS}."
        )
    if channels * height * width * sample_bytes > limits.FIELD_BYTES:
        raise TooLargeError(
            f"The image is too large: one field may take {limits.FIELD_BYTES // 2**30} GiB "
            "of memory. Cut it into tiles."
        )


def check_plane_count(planes: int) -> None:
    if planes > limits.PLANES_PER_FILE:
        raise TooLargeError(
            f"The file is too large: it lists {planes:,} planes, "
            f"and the limit is {limits.PLANES_PER_FILE:,}."
        )


def check_field_count(count: int) -> None:
    if count > limits.FIELDS_PER_FILE:
        raise TooLargeError(
            f"The file is too large: it holds {count:,} fields, "
            f"and the limit is {limits.FIELDS_PER_FILE:,}."
        )
