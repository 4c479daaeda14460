"""Read an image file as pictures to count cells in, as a mask, or as a summary."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from celltally import limits
from celltally.errors import InputError
from celltally.formats.readers import open_image
from celltally.formats.samples import brightness, is_grey, made_finite
from celltally.formats.stacks import Pixels, Stack

RGB = ("red", "green", "blue")


@dataclass(frozen=True, eq=False)
class Picture:
    """One field at one time."""

    pixels: Pixels  # (channels, height, width), in the stored depth
    channel_names: tuple[str, ...]
    colour: bool = False  # a photograph in red, green and blue
    pixel_size_um: float | None = None
    position: int = 1  # from 1, like `time`
    time: int = 1
    part: str = ""  # such as "p2t3", where the file holds several pictures
    notes: tuple[str, ...] = ()


def read_pictures(path: Path) -> Iterator[Picture]:
    """Each position and time point in turn, with z projected.

    A later file of a multi-file OME-TIFF gives none: its planes come with the first file's.
    """
    with open_image(path) as stacks:
        for position, stack in enumerate(stacks):
            for time in range(0 if stack.read_elsewhere else stack.t):
                yield _picture(stack, position, len(stacks), time)


def is_read_elsewhere(path: Path) -> bool:
    """Whether this is such a later file."""
    with open_image(path) as stacks:
        return all(stack.read_elsewhere for stack in stacks)


def read_mask(path: Path) -> NDArray[np.int32]:
    """A label image, (height, width): 0 is background and every other number one object."""
    with open_image(path) as stacks:
        stack = stacks[0]
        if len(stacks) * stack.t * stack.z * stack.channels > 1:
            raise InputError("A mask must be one plane, and this file holds several.")
        samples = stack.plane(0, 0, 0)[: stack.samples - stack.alpha]
    if len(samples) > 1 and not (len(samples) == 3 and is_grey(samples)):
        raise InputError("This is a colour picture. A mask has one whole number for each object.")
    return _as_ids(samples[0])


def inspect_file(path: Path) -> dict[str, Any]:
    """What the file's first position holds, as stored."""
    with open_image(path) as stacks:
        stack = stacks[0]
        means = [_mean(sample) for c in range(stack.channels) for sample in stack.plane(0, 0, c)]
    return {
        "width": stack.width,
        "height": stack.height,
        "channels": len(means),
        "z": stack.z,
        "t": stack.t,
        "series": len(stacks),
        "dtype": stack.dtype.name,
        "channel_names": list(_stated_names(stack, len(means))) or None,
        "pixel_size_um": stack.pixel_size_um,
        "channel_means": means,
    }


def _picture(stack: Stack, position: int, positions: int, time: int) -> Picture:
    channels = [_projected(stack, time, channel) for channel in range(stack.channels)]
    pixels, mended = made_finite(np.concatenate(channels))
    is_rgb = stack.channels == 1 and len(pixels) == 3 and stack.model in ("rgb", "palette", "cmyk")
    colour = is_rgb and not is_grey(pixels)
    notes = [*stack.notes, *_axis_notes(stack, positions)]
    if is_rgb and not colour:
        pixels = pixels[:1].copy()
        notes.append("A grey image saved in colour was read as one channel.")
    if mended:
        notes.append(f"{mended:,} pixels held no finite number and were set to the image's range.")
    names = RGB if colour else _stated_names(stack, len(pixels)) or _numbers(len(pixels))
    part = f"p{position + 1}" * (positions > 1) + f"t{time + 1}" * (stack.t > 1)
    place = (position + 1, time + 1, part)
    pixels = np.ascontiguousarray(pixels)
    return Picture(pixels, names, colour, stack.pixel_size_um, *place, tuple(notes))


def _projected(stack: Stack, time: int, channel: int) -> Pixels:
    planes = (stack.plane(time, z, channel) for z in range(stack.z))
    return reduce(np.fmax, (brightness(plane, stack) for plane in planes))


def _axis_notes(stack: Stack, positions: int) -> list[str]:
    notes = [
        (stack.channels > 1, f"The {stack.channels} channels were kept."),
        (stack.z > 1, f"The {stack.z} z planes were merged by maximum projection."),
        (stack.t > 1, f"Each of the {stack.t} time points became a field."),
        (positions > 1, f"Each of the {positions} positions became a field."),
        (stack.model == "inverted", "The file stores white as lowest, so values were inverted."),
        (stack.alpha and stack.bits <= 8, "The transparency layer was left out."),
    ]
    return [note for applies, note in notes if applies]


def _stated_names(stack: Stack, count: int) -> tuple[str, ...]:
    """The file's own names, if they tell all channels apart."""
    names = tuple(" ".join(str(n).split())[: limits.NAME_LENGTH] for n in stack.channel_names)
    return names if all(names) and len(set(names)) == len(names) == count else ()


def _numbers(count: int) -> tuple[str, ...]:
    return tuple(str(number + 1) for number in range(count))


def _mean(plane: Pixels) -> float | None:
    finite = plane[np.isfinite(plane)] if plane.dtype.kind == "f" else plane
    return float(finite.mean(dtype=np.float64)) if finite.size else None


def _as_ids(plane: Pixels) -> NDArray[np.int32]:
    is_whole = plane.dtype.kind != "f" or np.array_equal(plane, np.floor(plane))
    if not is_whole or plane.min() < 0 or float(plane.max()) >= 2**31:
        raise InputError("A mask may hold only whole numbers from 0 to 2,147,483,647.")
    return np.array(plane, dtype=np.int32, order="C")
