"""Read the markers that ImageJ's Cell Counter saves."""

import math
from xml.etree.ElementTree import Element, ParseError

from defusedxml.ElementTree import fromstring

from celltally.errors import InputError
from celltally.formats.labels.points import Marks, NotLabelsError, Point, tidy


def read_cell_counter(text: str) -> Marks:
    """Markers are in pixels, whatever the calibration. Their slice is left aside."""
    if "<CellCounter_Marker_File" not in text[:4_096]:
        raise NotLabelsError("It is XML, but not the markers of ImageJ's Cell Counter.")
    try:
        root = fromstring(text.lstrip())
    except (ParseError, ValueError) as error:
        raise InputError("The Cell Counter file is damaged or incomplete.") from error
    image, marks = root.findtext("Image_Properties/Image_Filename", "").strip(), Marks("marker")
    for kind in root.iterfind("Marker_Data/Marker_Type"):
        label = tidy(kind.findtext("Name", "")) or tidy(f"Type {kind.findtext('Type', '')}")
        for number, marker in enumerate(kind.iterfind("Marker"), len(marks.points) + 1):
            x, y = (_coordinate(marker, number, tag) for tag in ("MarkerX", "MarkerY"))
            marks.points.append(Point(number, image.replace("\\", "/"), x, y, label))
    return marks


def _coordinate(marker: Element, number: int, tag: str) -> float:
    try:
        value = float(marker.findtext(tag, ""))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise InputError(f"Marker {number} has no number for {tag}.")
    return value
