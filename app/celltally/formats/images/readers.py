"""Choose the reader for an image file by its first bytes, and word its failures."""

import logging
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

from celltally.errors import InputError, TooLargeError, is_full_disk
from celltally.formats.images.companions import Companions
from celltally.formats.images.stacks import (
    DAMAGED,
    Stack,
    check_field_count,
    check_stack,
    unsupported,
)
from celltally.formats.images.zarr_folders import is_zarr
from celltally.formats.opening import opened

FORMATS = "TIFF, CZI, ND2, LIF, OIB, OIF, OME-Zarr, PNG, JPEG or BMP"

# Modules are named, not imported, so that listing a folder does not load any codec.
READERS = {
    "tiff": (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"),
    "bitmaps": (b"\x89PNG", b"\xff\xd8\xff", b"BM"),
    "czi": (b"ZISRAWFILE",),
    "nikon": (b"\xda\xce\xbe\x0a", b"\0\0\0\x0cjP"),
    "leica": (b"\x70\0\0\0",),
    "olympus": (b"\xd0\xcf\x11\xe0", b"\xff\xfe[\0"),
}
NO_READER = {
    b"\x89HDF": "HDF5",
    b"GIF8": "GIF",
    b"RIFF": "WebP or AVI",
    b"%PDF": "PDF",
}

# These libraries log what they stumble on. People get our one-line message instead.
for _library in ("tifffile", "imagecodecs", "czifile", "liffile", "oiffile"):
    logging.getLogger(_library).addHandler(logging.NullHandler())
warnings.filterwarnings("ignore", module="(czifile|nd2|zarr)[.]")


@contextmanager
def open_image(path: Path, uploads: Mapping[str, Path] | None = None) -> Iterator[list[Stack]]:
    """The file's positions, within the limits. Any failure to decode becomes an InputError."""
    reader = import_module(f"celltally.formats.images.{_reader_name(path)}")
    try:
        with reader.open_stacks(path, Companions(path, uploads)) as stacks:
            if not stacks:
                raise InputError("The file holds no image.")
            check_field_count(sum(stack.t for stack in stacks))
            for stack in stacks:
                if not stack.no_field:
                    check_stack(stack)
            yield stacks
    except InputError:
        raise
    except MemoryError as error:
        raise TooLargeError("The image is too large for this computer's memory.") from error
    except Exception as error:  # decoders raise errors of every type on damaged bytes
        if is_full_disk(error):
            raise
        raise InputError(DAMAGED) from error


def _reader_name(path: Path) -> str:
    if is_zarr(path):
        return "ome_zarr"
    start = _first_bytes(path)
    if not start:
        raise InputError("The file is empty.")
    for name, signatures in READERS.items():
        if start.startswith(signatures):
            return name
    for signature, format_name in NO_READER.items():
        if start.startswith(signature):
            raise InputError(unsupported(format_name))
    raise InputError(
        f"The file is not a {FORMATS} image: it is damaged or of an unsupported format."
    )


def _first_bytes(path: Path) -> bytes:
    with opened(path) as file:
        return file.read(16)
