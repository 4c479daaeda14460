"""Read an image file as pictures to count cells in, as a mask, or as a summary."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from celltally import limits
from celltally.errors import InputError
from celltally.formats.images.depth import ZChoice, flattened, z_note
from celltally.formats.images.readers import open_image
from celltally.formats.images.samples import brightness, is_grey, made_finite
from celltally.formats.images.stacks import Pixels, Stack, check_stack

RGB = ("red", "green", "blue")
IN_COLOUR = "A channel saved in colour was read as the brightest of its red, green and blue."
Uploads = Mapping[str, Path] | None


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
    seconds: float | None = None  # since the first time point
    well: str | None = None
    site: int | None = None  # within the well or, without wells, within the file
    is_plate: bool = False  # the file is a plate of its own


def read_pictures(
    path: Path, z: ZChoice = "max", uploads: Uploads = None, only: tuple[int, int] | None = None
) -> Iterator[Picture]:
    """Each position and time point in turn, with its z planes made one; or `only` one of them.

    A later file of a multi-file OME-TIFF gives none: its planes come with the first file's.
    """
    with open_image(path, uploads) as stacks:
        fields = [(position, stack) for position, stack in enumerate(stacks) if not stack.no_field]
        if not fields:
            raise InputError(stacks[0].no_field)
        wells = {stack.well for _, stack in fields if stack.well}
        notes = _position_notes(stacks, len(fields), len(wells))
        for position, stack in fields:
            stack = replace(stack, is_plate=stack.is_plate or len(wells) > 1)
            for time in range(0 if stack.read_elsewhere else stack.t):
                if only in (None, (position + 1, time + 1)):
                    picture = _picture(stack, time, z, notes)
                    yield _placed(picture, stack, position, len(stacks), time)


def is_read_elsewhere(path: Path, uploads: Uploads = None) -> bool:
    """Whether this is such a later file."""
    with open_image(path, uploads) as stacks:
        return all(stack.read_elsewhere for stack in stacks)


def read_mask(path: Path) -> NDArray[np.int32]:
    """A label image, (height, width): 0 is background and every other number one object."""
    with open_image(path) as stacks:
        check_stack(stack := stacks[0])
        if len(stacks) * stack.t * stack.z * stack.channels > 1:
            raise InputError("A mask must be one plane, and this file holds several.")
        samples = stack.plane(0, 0, 0)[: stack.samples - stack.alpha]
    if len(samples) > 1 and not (len(samples) == 3 and is_grey(samples)):
        raise InputError("This is a colour picture. A mask has one whole number for each object.")
    return _as_ids(samples[0])


def inspect_file(path: Path) -> dict[str, Any]:
    """What the file's first position holds, as stored."""
    with open_image(path) as stacks:
        check_stack(stack := stacks[0])
        counted = slice(None if stack.counts_samples else 1)
        means = [_mean(s) for c in range(stack.channels) for s in stack.plane(0, 0, c)[counted]]
    refusal = {"cannot_be_imported": stack.no_field} if all(s.no_field for s in stacks) else {}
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
    } | refusal


def _picture(stack: Stack, time: int, z: ZChoice, more_notes: list[str]) -> Picture:
    pixels, mended = made_finite(flattened(stack.z, partial(_channels, stack, time), z))
    is_rgb = stack.channels == 1 and len(pixels) == 3 and stack.model in ("rgb", "palette", "cmyk")
    colour = is_rgb and not is_grey(pixels)
    notes = [*stack.notes, *_axis_notes(stack, z), *more_notes]
    if is_rgb and not colour:
        pixels = pixels[:1].copy()
        notes.append("A grey image saved in colour was read as one channel.")
    if mended:
        notes.append(f"{mended:,} pixels held no finite number and were set to the image's range.")
    names = RGB if colour else _stated_names(stack, len(pixels)) or _numbers(len(pixels))
    pixels = np.ascontiguousarray(pixels)
    return Picture(pixels, names, colour, stack.pixel_size_um, notes=tuple(notes))


def _placed(picture: Picture, stack: Stack, position: int, positions: int, time: int) -> Picture:
    start, now = (stack.clock(0), stack.clock(time)) if stack.t > 1 else (None, None)
    return replace(
        picture,
        position=position + 1,
        time=time + 1,
        part=f"p{position + 1}" * (positions > 1) + f"t{time + 1}" * (stack.t > 1),
        seconds=None if start is None or now is None else round(now - start, 3),
        well=stack.well,
        site=stack.site or (position + 1 if positions > 1 else None),
        is_plate=stack.is_plate,
    )


def _channels(stack: Stack, time: int, z: int) -> Pixels:
    planes = [brightness(stack.plane(time, z, c), stack) for c in range(stack.channels)]
    if _has_colour_channels(stack):
        planes = [plane.max(axis=0, keepdims=True) for plane in planes]
    return np.concatenate(planes)


def _has_colour_channels(stack: Stack) -> bool:
    return stack.channels > 1 and stack.model == "rgb"


def _position_notes(stacks: list[Stack], fields: int, wells: int) -> list[str]:
    in_wells = f", in {wells} well{'s' * (wells > 1)}" if wells else ""
    notes = [f"Each of the {fields} positions became a field{in_wells}."] * (fields > 1)
    left_out = (
        f"“{stack.name[: limits.NAME_LENGTH] or number}” was left out. {stack.no_field}"
        for number, stack in enumerate(stacks, start=1)
        if stack.no_field
    )
    return [*notes, *dict.fromkeys(left_out)]


def _axis_notes(stack: Stack, z: ZChoice) -> list[str]:
    notes = [
        (stack.channels > 1, f"The {stack.channels} channels were kept."),
        (stack.z > 1, z_note(stack.z, z)),
        (stack.t > 1, f"Each of the {stack.t} time points became a field."),
        (_has_colour_channels(stack), IN_COLOUR),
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
