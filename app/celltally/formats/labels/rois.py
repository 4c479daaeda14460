"""ImageJ's ROIs, in and out."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from urllib.parse import quote, unquote

import numpy as np
from roifile import ROI_OPTIONS, ROI_SUBTYPE, ROI_TYPE, ImagejRoi

from celltally.errors import InputError
from celltally.formats.archives import zip_stream
from celltally.formats.labels import imagej_names
from celltally.formats.labels.drawn_cells import CORNER, DrawnCell, Rings, outlined, places
from celltally.formats.labels.points import (
    NO_SHAPE,
    NO_STAGE,
    NOWHERE,
    PREDICTED,
    PREDICTED_SOURCES,
    Marks,
    Point,
)

AREAS = (ROI_TYPE.POLYGON, ROI_TYPE.RECT, ROI_TYPE.OVAL, ROI_TYPE.FREEHAND, ROI_TYPE.TRACED)
_PREFIX = "celltally_"
_MOVE, _LINE, _CLOSE = 0, 1, 4  # the steps of a composite ROI's path


def decode_rois(files: Iterable[tuple[str, bytes]]) -> Iterator[ImagejRoi]:
    """Each file comes with its name, which is the ROI's if it holds none."""
    for name, content in files:
        try:
            roi = ImagejRoi.frombytes(content)
            roi.coordinates(multi=True)
        except Exception as error:  # roifile raises errors of every type on damaged bytes
            raise InputError(f"The ROI {name} is damaged, or is drawn with curves.") from error
        roi.name = roi.name or name.rpartition("/")[2].rpartition(".")[0]
        yield roi


def read_rois(rois: Sequence[ImagejRoi]) -> Marks:
    marks, stages = Marks("ROI"), imagej_names.stages_in([roi.name for roi in rois])
    for number, (roi, stage) in enumerate(zip(rois, stages, strict=True), 1):
        facts = _facts(roi)
        if facts.get("source") in PREDICTED_SOURCES or imagej_names.is_prediction(roi.name):
            marks.passed_over[PREDICTED] += 1
        elif roi.roitype not in (*AREAS, ROI_TYPE.POINT) or roi.subtype == ROI_SUBTYPE.TEXT:
            marks.passed_over[NO_SHAPE] += 1
        else:
            for point in _points(roi, _named(number, roi, stage, facts)):
                marks.points += [point] * bool(point.label)
                marks.passed_over[NO_STAGE] += not point.label
    return marks


def roi_zip(cells: Iterable[DrawnCell]) -> bytes:
    """What the ROI Manager opens."""
    return b"".join(zip_stream((f"{roi.name}.roi", roi.tobytes()) for roi in map(_roi, cells)))


def _facts(roi: ImagejRoi) -> dict[str, str]:
    lines = (line.partition(":") for line in roi.props.splitlines() if line.startswith(_PREFIX))
    return {key.removeprefix(_PREFIX): unquote(value.strip()) for key, _, value in lines}


def _named(number: int, roi: ImagejRoi, stage: str, facts: dict[str, str]) -> Point:
    """Our own ROIs spell their stage out, unless a person has renamed them since."""
    label = stage or (f"Group {roi.group}" if roi.group else "")
    point = Point(number, facts.get("image", ""), NOWHERE, NOWHERE, label)
    if facts.get("name") != roi.name or "stage" not in facts:
        return point
    parent, grandparent = facts.get("parent"), facts.get("grandparent")
    return replace(point, label=facts["stage"], parent=parent, grandparent=grandparent)


def _points(roi: ImagejRoi, point: Point) -> list[Point]:
    try:
        rings = [places(ring) for ring in roi.coordinates(multi=True)]
        if roi.roitype != ROI_TYPE.POINT:
            return [outlined(point, rings)]
    except ValueError as error:
        raise InputError(f"The ROI {roi.name} has no usable coordinates.") from error
    labels = [point.label] * len(rings[0])
    if roi.counters is not None and (not point.label or len(set(roi.counters.tolist())) > 1):
        labels = [f"Counter {counter}" for counter in roi.counters.tolist()]
    marked = zip(rings[0].tolist(), labels, strict=True)
    return [replace(point, x=x, y=y, label=label) for (x, y), label in marked]


def _roi(cell: DrawnCell) -> ImagejRoi:
    rings = [ring + CORNER for ring in cell.outline]
    roi = ImagejRoi.frompoints(rings[0], name="cell") if len(rings) == 1 else _composite(rings)
    roi.options &= ROI_OPTIONS.SUB_PIXEL_RESOLUTION
    roi.name = imagej_names.roi_name(next(iter(cell.lineage), None), cell.is_predicted, cell.id)
    roi.stroke_color = bytes.fromhex(f"ff{cell.colour[1:]}")
    facts = cell.facts | {"name": roi.name}  # quoted, as ImageJ reads them as Java's properties
    roi.props = "".join(f"{_PREFIX}{key}: {quote(value)}\n" for key, value in facts.items())
    return roi


def _composite(rings: Rings) -> ImagejRoi:
    path: list[float] = []
    for ring in rings:
        steps = np.column_stack([[_MOVE] + [_LINE] * (len(ring) - 1), ring])
        path += [*steps.ravel().tolist(), _CLOSE]
    corners = np.concatenate(rings)
    roi = ImagejRoi(roitype=ROI_TYPE.RECT, shape_roi_size=len(path))
    roi.multi_coordinates = np.array(path, np.float32)
    roi.left, roi.top = map(int, np.floor(corners.min(axis=0)))
    roi.right, roi.bottom = map(int, np.ceil(corners.max(axis=0)))
    return roi
