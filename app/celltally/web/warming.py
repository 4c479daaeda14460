"""Does, while a new server is idle, what the first call of each kind would have to wait for."""

from importlib import import_module

import numpy as np
from fastapi import FastAPI

from celltally.formats.tables import parquet
from celltally.formats.exports.figure_files import figure_file
from celltally.imaging.outlines import Outlines
from celltally.web.pages.rendering import compile_templates

# The modules that are imported only where they are used, so that commands start sooner.
LATE = (
    "scipy.special",
    "scipy.optimize.elementwise",
    "celltally.learning.hierarchical.clustering",
    "celltally.imaging.segmentation.fluorescent",
    "celltally.imaging.segmentation.stained",
    "openpyxl",
)


def warm(app: FastAPI) -> None:
    compile_templates()
    app.openapi()
    for name in LATE:
        import_module(name)
    figure_file(lambda figure: None, "png", "Loads the fonts.")
    if parquet.is_installed():
        import_module("pyarrow.parquet")
    _measure_a_cell()


def _measure_a_cell() -> None:
    """A correction needs the compiled kernels."""
    from celltally.imaging.features import measure

    measure(np.ones((1, 4, 4), np.uint16), Outlines(*np.ones((2, 4, 4), np.int32)))
