"""Labels as they arrive from a file: a stage, and the place of the cell that it is for."""

import math
import unicodedata
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, Literal

from numpy.typing import NDArray

from celltally.errors import InputError

Unit = Literal["px", "µm", "unstated"]  # ImageJ measures in the image's unit, and does not say so
NOWHERE = math.nan
PREDICTED_SOURCES = ("auto", "provisional", "uncertain")
# Why something in a file is no label.
PREDICTED = "with a model's prediction"
NO_STAGE = "with no stage"
DETECTED = "that QuPath detected"
DETECTIONS = ("cell", "detection", "tile", "pathcellobject", "pathdetectionobject")
NO_SHAPE = "with neither a point nor an outline"
NO_SOURCE = (
    "In celltally's table of cells, only the column source tells people's labels from the model's "
    "predictions. Keep it filled in, with human for a label."
)


class NotLabelsError(InputError):
    """The file is of another kind. Among many files, that is no failure."""


@dataclass(frozen=True, slots=True)
class Point:
    line: int  # or its place among the file's objects, from 1
    image: str  # empty if the file names none
    x: float  # whole numbers are the centres of pixels; NOWHERE for a crop's only cell
    y: float
    label: str
    parent: str | None = None
    cell: str = field(default="", compare=False)  # tells apart table rows with one position
    grandparent: str | None = None
    outline: tuple[NDArray[Any], ...] = field(default=(), compare=False)  # rings of x, y
    key: tuple[int, int] | None = None  # CellProfiler's image and object numbers
    detected: bool = field(default=False, compare=False)  # by QuPath, whose classifiers name them


@dataclass
class Marks:
    """What one file holds."""

    item: str  # what a report calls one of them: line, marker, ROI, object or crop
    points: list[Point] = field(default_factory=list)
    passed_over: Counter[str] = field(default_factory=Counter)  # by reason
    unit: Unit = "px"
    aliases: dict[str, list[str]] = field(default_factory=dict)  # further names of an image
    remark: str = ""


def is_cell_table(keys: Collection[str]) -> bool:
    """Whether these headings, as `heading_key` spells them, are of our own cells.csv."""
    return "stage" in keys and ("masknumber" in keys or ("cell" in keys and "confidence" in keys))


def tidy(name: str) -> str:
    return unicodedata.normalize("NFC", " ".join(name.split()))
