"""Matplotlib figures as SVG or PNG. It is imported when used, as it takes a second to load."""

from __future__ import annotations

import textwrap
import threading
import warnings
from collections.abc import Callable
from contextlib import suppress
from io import BytesIO
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Format = Literal["svg", "png"]
Drawing = Callable[["Figure"], None]
DPI, SVG_DPI = 300, 72
MOST_PIXELS, LONGEST_SIDE = 40_000_000, 30_000  # a screen's figure is metres long at 300 dpi
STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # `$5 or $10` is a name, not a formula
    "font.size": 9,
    "font.family": ["sans-serif"],
    "font.sans-serif": ["DejaVu Sans", "Arial", "Helvetica"],
    "svg.fonttype": "none",  # text stays editable
    "svg.hashsalt": "celltally",  # the same figure gives the same bytes
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "axes.axisbelow": True,
    "grid.color": "#e3e5e8",
    "legend.frameon": False,
}
_drawing = threading.Lock()  # Matplotlib's settings belong to the whole process


def figure_file(draw: Drawing, format_: Format, footnote: str = "") -> bytes:
    from matplotlib import style
    from matplotlib.figure import Figure

    file = BytesIO()
    with _drawing, style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # an SVG's reader has more fonts
        figure = Figure(layout="constrained")
        draw(figure)
        if footnote:
            lines = (textwrap.fill(line, 120) for line in footnote.splitlines())
            figure.supxlabel("\n".join(lines), x=0.01, ha="left", size=7.5, color="#555b64")
        width, height = figure.get_size_inches()
        dpi = min(DPI, (MOST_PIXELS / width / height) ** 0.5, LONGEST_SIDE / height)
        metadata = {"Date": None} if format_ == "svg" else {}
        _lay_out(figure, format_, dpi)
        figure.savefig(file, format=format_, dpi=dpi, metadata=metadata)
    return file.getvalue()


def _lay_out(figure: Figure, format_: Format, dpi: float) -> None:
    """Left to `savefig`, this would draw everything twice. Text is measured as the file has it."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.backends.backend_svg import FigureCanvasSVG
    from matplotlib.layout_engine import ConstrainedLayoutEngine

    (FigureCanvasSVG if format_ == "svg" else FigureCanvasAgg)(figure)
    figure.set_dpi(SVG_DPI if format_ == "svg" else dpi)
    if figure.axes:
        with suppress(ValueError):  # as in `Figure.draw`
            ConstrainedLayoutEngine().execute(figure)
    figure.set_layout_engine(None)
