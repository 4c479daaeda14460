"""What the first call of each kind would have to wait for, for a new server to do while idle."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from io import BytesIO

from fastapi import FastAPI

from celltally.formats.exports.figure_files import figure_file
from celltally.formats.tables import parquet
from celltally.formats.tables.text import text_stream
from celltally.imaging.patches import cut_patches
from celltally.imaging.segmentation import recipes
from celltally.imaging.segmentation.choices import Choices
from celltally.imaging.simulation import simulated_plate
from celltally.imaging.tracing import trace
from celltally.web.pages.rendering import compile_templates

# The modules that are imported only where they are used, so that commands start sooner.
LATE = (
    "scipy.special",
    "scipy.optimize.elementwise",
    "celltally.learning.hierarchical.clustering",
    "celltally.imaging.segmentation.stained",
    "openpyxl",
    "xlsxwriter",
)


def warming_steps(app: FastAPI) -> list[Callable[[], object]]:
    """Each holds the interpreter for up to a second, so it should wait for a quiet moment."""
    late = (*LATE, "pyarrow.parquet") if parquet.is_installed() else LATE
    return [
        compile_templates,
        app.openapi,
        *(partial(import_module, name) for name in late),
        partial(figure_file, lambda figure: None, "png", "Loads the fonts."),
        lambda: text_stream(BytesIO("A plate map in µM".encode())).close(),
        _outline_a_field,
    ]


def _outline_a_field() -> None:
    """As a preview, a correction and the field view do."""
    from celltally.imaging.features import measure

    pixels, choices = next(simulated_plate()).pixels, Choices()
    recipe = recipes.calibrate([pixels], False, False, choices, ["1"])
    found = measure(pixels, outlines := recipes.segment(pixels, recipe, choices))
    list(trace(cut_patches(outlines, found.numbers, found.boxes)))
