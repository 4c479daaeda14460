"""Channel names, pixel size, times and wells, from where each maker of TIFFs really keeps them.

The resolution tag alone is never trusted: it mostly holds a printer's or the camera chip's figure.
"""

import re
from typing import Any, NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from tifffile import TiffFile, TiffPageSeries

from celltally.formats.images.positions import Place, places
from celltally.formats.images.stacks import NO_CLOCK, Clock, steady
from celltally.formats.images.units import micrometres, seconds
from celltally.formats.wells import well_at


class About(NamedTuple):
    channel_names: tuple[str, ...] = ()
    pixel_size_um: float | None = None
    clock: Clock = NO_CLOCK
    well: str | None = None
    site: int | None = None


def describe(tiff: TiffFile, pictures: list[TiffPageSeries]) -> list[About]:
    """One entry for each series. Metadata that makes no sense is no reason to refuse the pixels."""
    try:
        if pictures[0].kind == "ome":
            found = _ome(ElementTree.fromstring(tiff.ome_metadata or ""))
            numbers = {id(series): number for number, series in enumerate(tiff.series)}
            return [found[numbers[id(series)]] for series in pictures]
        return [_whole_file(tiff)] * len(pictures)
    except (ArithmeticError, LookupError, TypeError, ValueError):
        return [About()] * len(pictures)


def _whole_file(tiff: TiffFile) -> About:
    if tiff.is_lsm and (lsm := tiff.lsm_metadata):
        names = lsm.get("ChannelColors", {}).get("ColorNames", ())
        clock = steady(seconds(lsm.get("TimeIntervall"), "s"))
        return About(tuple(names), micrometres(lsm["VoxelSizeX"], "m"), clock)
    if tiff.is_metaseries and (series := tiff.metaseries_metadata):
        plane, key = series["PlaneInfo"], "spatial-calibration-"
        size = plane.get(key + "x") if plane.get(key + "state") else None
        return About((plane.get("image-name", ""),), micrometres(size, plane.get(key + "units")))
    if tiff.is_stk and (stk := tiff.stk_metadata):
        size = stk.get("XCalibration") if stk.get("SpatialCalibration") else None
        return About((stk.get("Name", ""),), micrometres(size, stk.get("CalibrationUnits")))
    if imagej := tiff.imagej_metadata:
        size = micrometres(1 / tiff.pages.first.resolution[0], imagej.get("unit"))
        clock = steady(seconds(imagej.get("finterval"), imagej.get("tunit", "s")))
        return About(_imagej_names(imagej), size, clock)
    return About()


def _ome(root: Element) -> list[About]:
    images, on_plate = root.findall("{*}Image"), _plate_places(root)
    named = places([_position_name(image) for image in images])
    return [
        _ome_image(image.findall("{*}Pixels")[0], on_plate.get(image.get("ID"), place))
        for image, place in zip(images, named, strict=True)
    ]


def _ome_image(pixels: Element, place: Place) -> About:
    names = tuple(c.get("Name") or c.get("Fluor", "") for c in pixels.iterfind("{*}Channel"))
    size = micrometres(pixels.get("PhysicalSizeX"), pixels.get("PhysicalSizeXUnit", "µm"))
    times = {
        int(plane.get("TheT", 0)): seconds(plane.get("DeltaT"), plane.get("DeltaTUnit", "s"))
        for plane in reversed(pixels.findall("{*}Plane[@DeltaT]"))
    }
    interval = seconds(pixels.get("TimeIncrement"), pixels.get("TimeIncrementUnit", "s"))
    return About(names, size, times.get if any(times.values()) else steady(interval), *place)


def _plate_places(root: Element) -> dict[str | None, Place]:
    """By image. Two plates in one file would share their wells' names, so they give none."""
    wells = root.findall("{*}Plate/{*}Well") if len(root.findall("{*}Plate")) == 1 else []
    return {
        image.get("ID"): (well_at(int(well.attrib["Row"]) + 1, int(well.attrib["Column"]) + 1), n)
        for well in wells
        for n, image in enumerate(well.iterfind("{*}WellSample/{*}ImageRef"), start=1)
    }


def _position_name(image: Element) -> str | None:
    label = image.find("{*}StageLabel")
    return None if label is None else label.get("Name")


def _imagej_names(metadata: dict[str, Any]) -> tuple[str, ...]:
    """Slice labels, unless they only number the planes, as `c:1/3 - title` does."""
    channels = metadata.get("channels", 1)
    labels = metadata.get("Labels", [])[:channels] if channels > 1 else []
    is_numbering = any(re.match(r"[czt]:\d", label) for label in labels)
    return () if is_numbering else tuple(label.partition("\n")[0] for label in labels)
