import io
import struct
import zlib
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pytest
import tifffile
from PIL import Image

from celltally.errors import InputError, TooLargeError
from celltally.formats.images.pictures import read_pictures
from tests.microscopes import write_czi, write_lif

STACK = np.random.default_rng(0).integers(1, 250, (8, 24, 24), dtype="uint8")


def tiff(pixels=STACK, **options):
    tifffile.imwrite(out := io.BytesIO(), pixels, **options)
    return out.getvalue()


def bitmap(kind, **options):
    Image.fromarray(STACK[0]).save(out := io.BytesIO(), kind, **options)
    return out.getvalue()


def written(writer, what):
    with TemporaryDirectory() as folder:
        return writer(Path(folder, "file"), what).read_bytes()


def read(folder, content):
    (folder / "cells.tif").write_bytes(content)
    return [picture.pixels for picture in read_pictures(folder / "cells.tif")]


def with_tags(content, **values):
    with tifffile.TiffFile(file := io.BytesIO(content), mode="r+") as opened:
        for name, value in values.items():
            opened.pages.first.tags[name].overwrite(value)
    return file.getvalue()


def png_claiming(width, height):
    content = bitmap("PNG")
    header = b"IHDR" + struct.pack(">II", width, height) + content[24:29]
    return content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:]


WHOLE = {
    "plane": tiff(STACK[0], metadata=None),
    "pages": tiff(metadata=None),
    "compressed pages": tiff(metadata=None, compression="lzw", rowsperstrip=8),
    "tiles": tiff(STACK[0], tile=(16, 16), compression="zlib"),
    "shaped": tiff(),
    "imagej": tiff(imagej=True, metadata={"axes": "TYX"}),
    "one-page imagej": tiff(imagej=True, truncate=True, metadata={"axes": "ZYX"}),
    "ome": tiff(ome=True, metadata={"axes": "TYX"}),
    "png": bitmap("PNG"),
    "jpeg": bitmap("JPEG"),
    "bmp": bitmap("BMP"),
    "czi": written(write_czi, [(plane, {"T": t}) for t, plane in enumerate(STACK)]),
    "lif": written(write_lif, [("a", "TYX", STACK), ("b", "YX", STACK[0])]),
}


@pytest.mark.parametrize("kind", WHOLE)
def test_a_cut_file_is_refused_or_read_right(tmp_path, kind):
    content = WHOLE[kind]
    whole = read(tmp_path, content)
    for length in range(1, len(content), len(content) // 60):
        try:
            pictures = read(tmp_path, content[:length])
        except InputError as error:
            assert "damaged" in str(error) or "incomplete" in str(error)
        else:
            np.testing.assert_array_equal(pictures, whole, f"cut at {length}")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"notes on the plate", "not a TIFF, CZI"),
        (bitmap("GIF"), "GIF format is not supported"),
        (bitmap("PNG", save_all=True, append_images=[Image.fromarray(STACK[1])]), "Animated"),
        (tiff(STACK[0].astype("complex64")), "complex64 are not supported"),
        (tiff(np.full((4, 4), np.nan)), "empty"),
        (tiff(STACK[:3].T, photometric="cielab"), "colour space is not supported"),
        (with_tags(WHOLE["plane"], Compression=32766), "compression is not supported"),
        (with_tags(WHOLE["plane"], ImageLength=48), "damaged"),
        (with_tags(WHOLE["plane"], StripByteCounts=0, StripOffsets=0), "damaged"),
        (with_tags(WHOLE["tiles"], TileByteCounts=(0, 0, 0, 0)), "damaged"),
        (png_claiming(24, 48), "damaged"),
        (WHOLE["jpeg"][:-150] + b"\xff\xd9", "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_cause_is_named(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause) as caught:
        read(tmp_path, content)
    assert str(tmp_path) not in str(caught.value)


@pytest.mark.parametrize(
    "content",
    [
        with_tags(WHOLE["plane"], ImageWidth=60_000, ImageLength=60_000),
        png_claiming(60_000, 60_000),
        WHOLE["bmp"][:18] + struct.pack("<ii", 60_000, 60_000) + WHOLE["bmp"][26:],
        WHOLE["jpeg"].replace(b"\x08\x00\x18\x00\x18", b"\x08\xea\x60\xea\x60"),
        tiff(np.ones((65, 8, 8), "uint8"), metadata={"axes": "CYX"}),
        with_tags(
            WHOLE["ome"],
            ImageDescription=tifffile.tiffcomment(io.BytesIO(WHOLE["ome"])).replace(
                'SizeT="8"', 'SizeT="2000000000"'
            ),
        ),
    ],
    ids=["tiff", "png", "bmp", "jpeg", "channels", "ome planes"],
)
def test_a_huge_claim_is_refused_from_the_header(tmp_path, content):
    with pytest.raises(TooLargeError, match="limit"):
        read(tmp_path, content)


def test_a_wrong_extension_does_not_matter(tmp_path):
    np.testing.assert_array_equal(read(tmp_path, WHOLE["png"]), [STACK[:1]])


def test_a_missing_file_is_named_as_such(tmp_path):
    with pytest.raises(InputError, match="missing"):
        list(read_pictures(tmp_path / "gone.tif"))
