"""Crops in a folder per stage, in and out."""

import re
from collections.abc import Collection, Sequence
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray

from celltally.formats.file_names import folder_lineage, stage_folder
from celltally.formats.folders.listing import SourceFile
from celltally.formats.labels.points import NO_STAGE, NOWHERE, PREDICTED, Marks, Point
from celltally.formats.xml_text import writable

MARGIN = 0.25  # on each side, as a share of the cell's length
NO_FOLDER = "in no folder of their own"
_OME_TYPES = ("uint8", "uint16", "uint32", "int8", "int16", "int32", "float32", "float64")


def crop_name(cell: int, lineage: Sequence[str], is_predicted: bool) -> str:
    """The file's name says that its folder is a prediction, wherever it is moved or copied."""
    if not lineage:
        return f"no stage yet/unlabelled{cell}.tif"
    return f"{stage_folder(lineage)}/{'predicted' if is_predicted else 'labelled'}{cell}.tif"


def cut_crop(pixels: NDArray[Any], box: Sequence[int]) -> NDArray[Any]:
    """A square round the box, less what lies outside the field: no pixel is made up."""
    top, left, bottom, right = box
    length = max(bottom - top, right - left)
    side = length + 2 * max(round(MARGIN * length), 4)
    top, left = (top + bottom - side) // 2, (left + right - side) // 2
    return pixels[:, max(top, 0) : top + side, max(left, 0) : left + side]


def crop_tiff(
    pixels: NDArray[Any], channels: Sequence[str], colour: bool, pixel_size_um: float | None
) -> bytes:
    is_rgb = colour and len(pixels) == 3
    metadata: dict[str, Any] = {"axes": "YXS" if is_rgb else "CYX"}
    if not is_rgb:
        metadata["Channel"] = {"Name": list(map(writable, channels))}
    if pixel_size_um:
        metadata |= {"PhysicalSizeX": pixel_size_um, "PhysicalSizeY": pixel_size_um}
    tifffile.imwrite(
        buffer := BytesIO(),
        np.moveaxis(pixels, 0, -1) if is_rgb else pixels,
        photometric="rgb" if is_rgb else "minisblack",
        metadata=metadata,
        ome=pixels.dtype.name in _OME_TYPES,
    )
    return buffer.getvalue()


def folder_marks(files: Sequence[SourceFile], given: Collection[Path]) -> Marks:
    """Each crop has the stage that its folder is named for. `given` are the imported paths."""
    folders = {path for path in given if path.is_dir()}
    # `crops/*` names the stages' folders themselves, which are then in no file's name.
    are_stages = len(folders) > 1 and not any("/" in file.name for file in files)
    marks = Marks("crop")
    for number, file in enumerate(files, 1):
        *above, leaf = file.name.split("/")
        above += [file.path.parent.name] * (are_stages and file.path.parent in folders)
        if ours := re.match(r"(predicted|unlabelled)\d+\b", leaf):
            marks.passed_over[PREDICTED if ours[1] == "predicted" else NO_STAGE] += 1
        elif not (lineage := folder_lineage(above[-1]) if above else []):
            marks.passed_over[NO_FOLDER] += 1
        else:
            origin = file.path.absolute().as_uri()
            parent, grandparent, *_ = [*lineage[1:], None, None]
            point = Point(number, origin, NOWHERE, NOWHERE, lineage[0], parent, "", grandparent)
            marks.points.append(point)
            marks.aliases[origin] = ["/".join([*above, leaf])]
    return marks
