"""Read TIFF in its many forms: plain, BigTIFF, ImageJ, OME, MetaMorph and LSM."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from tifffile import COMPRESSION, PHOTOMETRIC, TIFF, TiffFile, TiffPage, TiffPageSeries

from celltally.errors import InputError
from celltally.formats.images import ome
from celltally.formats.images.companions import Companions
from celltally.formats.images.stacks import DAMAGED, Pixels, Stack, check_field_count
from celltally.formats.images.tiff_metadata import About, describe
from celltally.formats.images.tiff_planes import LastPage, Planes

MODELS = {
    PHOTOMETRIC.MINISBLACK: "grey",
    PHOTOMETRIC.MINISWHITE: "inverted",
    PHOTOMETRIC.PALETTE: "palette",
    PHOTOMETRIC.RGB: "rgb",
    PHOTOMETRIC.SEPARATED: "cmyk",
}
JPEG = (COMPRESSION.JPEG, COMPRESSION.OJPEG)
NEEDED_TAGS = (270, 320, 33629, 34412)  # description, palette, MetaMorph's planes, LSM's axes
PREVIEWS = ("thumbnail", "label", "macro", "overview")


@contextmanager
def open_stacks(path: Path, companions: Companions) -> Iterator[list[Stack]]:
    with TiffFile(path, is_ome=False, is_mmstack=False, is_ndtiff=False) as tiff:
        _check_page_list(tiff)
        _check_tags(tiff)
        if not (tiff.pages.first.is_ome and ome.lists_planes(tiff.pages.first.description)):
            yield _stacks(tiff)
        elif own_images := ome.images_begun_in(companions, tiff.pages.first.description):
            with TiffFile(path, omexml=own_images, is_mmstack=False, is_shaped=False) as described:
                ome.check_complete(described)
                yield _stacks(described)
        else:
            yield [replace(stack, read_elsewhere=True) for stack in _stacks(tiff)]


def _check_page_list(tiff: TiffFile) -> None:
    """A list of pages ends with a zero. tifffile reads one that breaks off as a shorter stack."""
    tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
    (following,) = struct.unpack(tiff.tiff.offsetformat, tiff.filehandle.read(tiff.tiff.offsetsize))
    if following and not (tiff.is_lsm or tiff.is_stk):  # these two state their own sizes
        raise InputError(DAMAGED)


def _check_tags(tiff: TiffFile) -> None:
    """tifffile drops a tag that is cut off. Without its description, time would pass for z."""
    page, file, layout = tiff.pages.first, tiff.filehandle, tiff.tiff
    file.seek(page.offset)
    (count,) = struct.unpack(layout.tagnoformat, file.read(layout.tagnosize))
    entries = struct.iter_unpack(layout.tagheaderformat, file.read(count * layout.tagsize))
    if any(code in NEEDED_TAGS and n > 1 and code not in page.tags for code, _, n, _ in entries):
        raise InputError(DAMAGED)


def _stacks(tiff: TiffFile) -> list[Stack]:
    pictures = [series for series in tiff.series[1:] if not _is_preview(series)]
    if not pictures or not _is_preview(tiff.series[0]):
        pictures.insert(0, tiff.series[0])
    _check_imagej_count(tiff)
    described = zip(pictures, describe(tiff, pictures), strict=True)
    last_page: LastPage = {}
    return [s for series, about in described for s in _positions(series, about, last_page)]


def _is_preview(series: TiffPageSeries) -> bool:
    named = series.kind != "ome" and series.name.lower() in PREVIEWS
    return named or series.keyframe.is_reduced or series.keyframe.is_mask


def _check_imagej_count(tiff: TiffFile) -> None:
    """tifffile takes a cut-off ImageJ stack for a plain TIFF of the planes that it can find."""
    promised = (tiff.imagej_metadata or {}).get("images", 1)
    found = sum(series.size // max(series.keyframe.size, 1) for series in tiff.series)
    if found < promised and not tiff.pages.first.is_ome:
        raise InputError(DAMAGED)


def _positions(series: TiffPageSeries, about: About, last_page: LastPage) -> list[Stack]:
    planes, page = Planes(series, last_page), series.keyframe
    check_field_count(planes.count("P") * planes.count("T"))
    stack = Stack(
        planes.count("X"),
        planes.count("Y"),
        series.dtype,
        partial(planes.read, 0),
        channels=planes.count("C"),
        samples=planes.count("S"),
        z=planes.count("Z"),
        t=planes.count("T"),
        model=_model(series, planes.count("S")),
        bits=int(np.max(page.bitspersample)),
        alpha=planes.count("S") > 1 and tuple(page.extrasamples[-1:]) in ((1,), (2,)),
        palette=_palette(page),
        notes=planes.notes,
        **about._asdict(),
    )
    return [replace(stack, plane=partial(planes.read, p)) for p in range(planes.count("P"))]


def _model(series: TiffPageSeries, samples: int) -> str:
    page = series.keyframe
    if page.compression not in TIFF.DECOMPRESSORS:
        raise InputError("This TIFF's compression is not supported. Save it uncompressed.")
    if page.photometric == PHOTOMETRIC.YCBCR and page.compression in JPEG:
        return "rgb"  # the JPEG decoder converts it
    if page.photometric not in MODELS:
        raise InputError("This TIFF's colour space is not supported. Save it as RGB or grey.")
    model = MODELS[PHOTOMETRIC(page.photometric)]
    if model == "palette" and _is_from_microscope_software(series):
        return "grey"
    if model == "inverted" and "PhotometricInterpretation" not in page.tags:
        return "grey"  # zero is only what tifffile fills in for the absent tag
    return "grey" if samples < {"rgb": 3, "cmyk": 4}.get(model, 0) else model


def _is_from_microscope_software(series: TiffPageSeries) -> bool:
    """There a palette only tints measured values for display."""
    page = series.keyframe
    is_known = series.kind in ("imagej", "ome", "lsm", "stk", "fluoview", "sis")
    return is_known or page.is_metaseries or page.bitspersample > 8 or page.colormap is None


def _palette(page: TiffPage) -> Pixels | None:
    colours = page.colormap if page.photometric == PHOTOMETRIC.PALETTE else None
    if colours is None:
        return None
    return (colours >> 8 if colours.max() > 255 else colours).astype(np.uint8)
