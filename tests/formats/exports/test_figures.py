from functools import partial
from xml.etree import ElementTree

import numpy as np
import pytest

from celltally.formats.exports import figures
from celltally.formats.exports.figure_files import figure_file

NAME = "_$\\x{$ <b> 細胞"
STAGE, GROUPS = figures.Series(f"{NAME}\x01", "#0072b2"), [figures.Group(NAME, 1200)]
PLATE = figures.Plate(NAME, (32, 48), {(1, 1): 0.2, (32, 48): None, (2, 2): 0.9}, [(2, 2)])
CURVE = figures.Curve(NAME, "$_$", [(0.1, 0.0), (10, 1.0)], 0.0, [], (1, 1e-9, 1e9))
DRAWINGS = {
    "bars": partial(figures.stacked_bars, groups=GROUPS, stages=[STAGE], shares=np.ones((1, 1))),
    "points": partial(
        figures.replicate_points,
        groups=GROUPS,
        stage=STAGE,
        estimates=[figures.Estimate(None, 0, 1, [])],
    ),
    "plates": partial(figures.plate_heatmap, plates=[PLATE], stage=STAGE),
    "curves": partial(figures.dose_curves, curves=[CURVE] * 3, stage=STAGE),
}


@pytest.mark.parametrize("draw", DRAWINGS.values(), ids=DRAWINGS)
def test_names_are_drawn_as_they_were_typed(draw):
    texts = list(ElementTree.fromstring(figure_file(draw, "svg")).itertext())
    assert NAME in texts
    assert any(f"{NAME}\ufffd" in text for text in texts)


def test_a_well_is_coloured_at_its_place_unless_it_is_excluded():
    from matplotlib.figure import Figure

    figure = Figure()
    figures.plate_heatmap(
        figure, [figures.Plate("", (2, 3), {(1, 3): 7, (2, 1): 9}, [(2, 1)])], None
    )
    coloured = figure.axes[0].collections[-1]
    (well,) = coloured.get_paths()
    assert coloured.get_array().tolist() == [7]
    assert well.vertices[:4].mean(axis=0) == pytest.approx([3, 1])
    assert figure.axes[0].get_ylim() == (2.5, 0.5)
