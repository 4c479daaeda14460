"""Channel names and pixel size, from the place where each maker of TIFFs really keeps them.

The resolution tag alone is never trusted: it mostly holds a printer's or the camera chip's figure.
"""

import re
from typing import Any
from xml.etree import ElementTree

from tifffile import TiffFile, TiffPageSeries

About = tuple[tuple[str, ...], float | None]  # channel names, µm per pixel

MICROMETRES = {
    **dict.fromkeys(("um", "µm", "μm", "\\u00b5m", "micron", "microns", "micrometer"), 1.0),
    "nm": 1e-3,
    "mm": 1e3,
    "cm": 1e4,
    "m": 1e6,
}
CREDIBLE_UM = (0.001, 100.0)


def describe(tiff: TiffFile, pictures: list[TiffPageSeries]) -> list[About]:
    """One entry for each series. Metadata that makes no sense is no reason to refuse the pixels."""
    try:
        if pictures[0].kind == "ome":
            images = ElementTree.fromstring(tiff.ome_metadata or "").findall("{*}Image")
            return [_ome(images[tiff.series.index(series)]) for series in pictures]
        return [_whole_file(tiff)] * len(pictures)
    except (ArithmeticError, LookupError, TypeError, ValueError):
        return [((), None)] * len(pictures)


def _whole_file(tiff: TiffFile) -> About:
    if tiff.is_lsm and (lsm := tiff.lsm_metadata):
        names = lsm.get("ChannelColors", {}).get("ColorNames", ())
        return tuple(names), _micrometres(lsm["VoxelSizeX"], "m")
    if tiff.is_metaseries and (series := tiff.metaseries_metadata):
        plane, key = series["PlaneInfo"], "spatial-calibration-"
        size = plane.get(key + "x") if plane.get(key + "state") else None
        return (plane.get("image-name", ""),), _micrometres(size, plane.get(key + "units"))
    if tiff.is_stk and (stk := tiff.stk_metadata):
        size = stk.get("XCalibration") if stk.get("SpatialCalibration") else None
        return (stk.get("Name", ""),), _micrometres(size, stk.get("CalibrationUnits"))
    if imagej := tiff.imagej_metadata:
        size = 1 / tiff.pages.first.resolution[0]
        return _imagej_names(imagej), _micrometres(size, imagej.get("unit"))
    return (), None


def _ome(image: ElementTree.Element) -> About:
    pixels = image.findall("{*}Pixels")[0]
    names = tuple(c.get("Name") or c.get("Fluor", "") for c in pixels.iterfind("{*}Channel"))
    return names, _micrometres(pixels.get("PhysicalSizeX"), pixels.get("PhysicalSizeXUnit", "µm"))


def _imagej_names(metadata: dict[str, Any]) -> tuple[str, ...]:
    """Slice labels, unless they only number the planes, as `c:1/3 - title` does."""
    channels = metadata.get("channels", 1)
    labels = metadata.get("Labels", [])[:channels] if channels > 1 else []
    is_numbering = any(re.match(r"[czt]:\d", label) for label in labels)
    return () if is_numbering else tuple(label.partition("\n")[0] for label in labels)


def _micrometres(size: float | str | None, unit: object) -> float | None:
    value = float(size or 0) * MICROMETRES.get(str(unit).strip().lower(), 0)
    return value if CREDIBLE_UM[0] <= value <= CREDIBLE_UM[1] else None
