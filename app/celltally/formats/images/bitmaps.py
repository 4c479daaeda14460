"""Read PNG, JPEG and BMP."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import imagecodecs
import numpy as np
from PIL import BmpImagePlugin, ExifTags, Image, JpegImagePlugin, PngImagePlugin

from celltally.errors import InputError
from celltally.formats.images.companions import Companions
from celltally.formats.images.stacks import DAMAGED, Pixels, Stack

# Used in place of Image.open, whose own size limit is lower than ours.
OPENERS: dict[bytes, Callable[[BinaryIO], Image.Image]] = {
    b"\x89P": PngImagePlugin.PngImageFile,
    b"\xff\xd8": JpegImagePlugin.JpegImageFile,
    b"BM": BmpImagePlugin.BmpImageFile,
}
MODELS = {"P": "palette", "RGB": "rgb", "RGBA": "rgb", "CMYK": "cmyk"}
# EXIF orientation -> (mirror first, quarter turns anticlockwise)
UPRIGHT = {2: (1, 0), 3: (0, 2), 4: (1, 2), 5: (1, 1), 6: (0, 3), 7: (1, 3), 8: (0, 1)}


@contextmanager
def open_stacks(path: Path, _companions: Companions) -> Iterator[list[Stack]]:
    with path.open("rb") as file:
        start = file.read(26)
        file.seek(0)
        image = OPENERS[start[:2]](file)
        if getattr(image, "is_animated", False):
            raise InputError("Animated PNG is not supported. Save the frames as TIFF.")
        is_deep = image.format == "PNG" and start[24] == 16  # Pillow does not tell the depth
        yield [_stack(image, path, bits=16 if is_deep else 8)]


def _stack(image: Image.Image, path: Path, bits: int) -> Stack:
    mirror, turns = _upright(image)
    width, height = image.size[::-1] if turns % 2 else image.size

    def plane(_time: int, _z: int, _channel: int) -> Pixels:
        samples = np.moveaxis(np.atleast_3d(_decode(image, path)), 2, 0)
        return np.rot90(samples[:, :, ::-1] if mirror else samples, turns, axes=(1, 2))

    return Stack(
        width,
        height,
        np.dtype(f"uint{bits}"),
        plane,
        samples=len(image.getbands()),
        model=MODELS.get(image.mode, "grey"),
        bits=bits,
        alpha=image.mode.endswith("A"),
        palette=_palette(image),
        notes=("Turned upright, as the camera recorded.",) if mirror or turns else (),
    )


def _upright(image: Image.Image) -> tuple[int, int]:
    if "exif" not in image.info:  # getexif would decode a whole PNG to look for it
        return (0, 0)
    return UPRIGHT.get(image.getexif().get(ExifTags.Base.Orientation, 1), (0, 0))


def _decode(image: Image.Image, path: Path) -> Pixels:
    if image.format == "JPEG" and _ends_early(path.read_bytes()):
        raise InputError(DAMAGED)
    if image.format != "PNG":
        return np.asarray(image.convert("L") if image.mode == "1" else image)
    # Pillow cuts 16-bit colour to 8 bits, and leaves missing rows black where libpng objects.
    samples = np.atleast_3d(imagecodecs.png_decode(path.read_bytes()))
    if image.mode == "P":
        return np.asarray(image)
    if samples.shape[2] == 2 and image.mode == "RGBA":  # Pillow's name for 16-bit grey and alpha
        return samples[:, :, [0, 0, 0, 1]]
    return samples[:, :, : len(image.getbands())]


def _ends_early(jpeg: bytes) -> bool:
    """Where data runs out before the end mark, libjpeg paints grey and Pillow says nothing.

    Only such a file looks different when bytes are added before the mark.
    """
    end = jpeg.rfind(b"\xff\xd9")
    return end > 0 and _preview(jpeg) != _preview(jpeg[:end] + bytes(64) + jpeg[end:])


def _preview(jpeg: bytes) -> bytes:
    image = JpegImagePlugin.JpegImageFile(io.BytesIO(jpeg))
    image.draft(None, (1, 1))
    return image.tobytes()


def _palette(image: Image.Image) -> Pixels | None:
    if image.mode != "P" or image.palette is None:
        return None
    # Image.getpalette would decode the pixels, before the limits are checked.
    swatch = Image.new("P", (1, 1))
    swatch.putpalette(image.palette.palette, image.palette.rawmode or "RGB")
    return np.array(swatch.getpalette(), np.uint8).reshape(-1, 3).T
