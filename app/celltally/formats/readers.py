"""Choose the reader for an image file by its first bytes, and word its failures."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

from celltally.errors import InputError, TooLargeError
from celltally.formats.opening import opened
from celltally.formats.stacks import DAMAGED, Stack, check_field_count, check_stack

# Modules are named, not imported, so that listing a folder does not load any codec.
READERS = {
    "tiff": (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"),
    "bitmaps": (b"\x89PNG", b"\xff\xd8\xff", b"BM"),
}
NO_READER = {
    b"ZISRAWFILE": "Zeiss CZI",
    b"\xda\xce\xbe\x0a": "Nikon ND2",
    b"\x70\0\0\0": "Leica LIF",
    b"\xd0\xcf\x11\xe0": "Olympus OIB or Zeiss ZVI",
    b"\x89HDF": "HDF5",
    b"\0\0\0\x0cjP": "JPEG 2000",
    b"GIF8": "GIF",
    b"RIFF": "WebP or AVI",
    b"%PDF": "PDF",
}

# These libraries log what they stumble on. People get our one-line message instead.
for _library in ("tifffile", "imagecodecs"):
    logging.getLogger(_library).addHandler(logging.NullHandler())


def unsupported(format_name: str) -> str:
    return f"The {format_name} format is not supported. Export the images as TIFF or OME-TIFF."


@contextmanager
def open_image(path: Path) -> Iterator[list[Stack]]:
    """The file's positions, within the limits. Any failure to decode becomes an InputError."""
    reader = import_module(f"celltally.formats.{_reader_name(path)}")
    try:
        with reader.open_stacks(path) as stacks:
            check_field_count(sum(stack.t for stack in stacks))
            for stack in stacks:
                check_stack(stack)
            yield stacks
    except InputError:
        raise
    except MemoryError as error:
        raise TooLargeError("The image is too large for this computer's memory.") from error
    except Exception as error:  # decoders raise errors of every type on damaged bytes
        raise InputError(DAMAGED) from error


def _reader_name(path: Path) -> str:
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
        "The file is not a TIFF, PNG, JPEG or BMP image: it is damaged or of an unsupported format."
    )


def _first_bytes(path: Path) -> bytes:
    with opened(path) as file:
        return file.read(16)
