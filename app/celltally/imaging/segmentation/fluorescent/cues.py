"""Whether two pieces are one nucleus, and whether an object is a nucleus at all.

Each answer is a weighted sum of a few cues, read as log odds. No cue has a unit, so none depends
on exposure or magnification. `benchmarks/nuclei_weights.py` fits the weights.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from celltally.imaging.segmentation.basins import (
    COUNT,
    LIGHT,
    TOP,
    WEIGHT,
    XX,
    XY,
    YY,
    Regions,
    Table,
    X,
    Y,
    combined,
)

JOINING = {
    "constant": -3.9,
    "neck": 1.5,
    "border_light": 2.6,
    "border_detail": 3.3,
    "unlike_light": -1.4,
    "gap": 2.5,
    "border_length": -0.4,
    "misfit_joined": -10.3,
    "misfit_apart": 12.2,
    "stretch_joined": -2.7,
    "stretch_apart": 1.4,
    "smaller_size": -0.4,
    "joined_size": -0.9,
    "oversize": -1.3,
}
KEEPING = {
    "constant": 4.0,
    "dimness": 3.4,
    "sharpness": 15.8,
    "misfit": -11.1,
    "stretch": -1.2,
    "smallness": 2.8,
    "on_border": 2.5,
}
Cues = dict[str, Table]


@dataclass(frozen=True, eq=False)
class Looks:
    """What the rows of a table of regions look like."""

    area: Table
    light: Table  # the mean
    sharpness: Table  # the share of that light which smoothing takes away
    misfit: Table  # how far from an ellipse with the same moments; 0.05 for a perfect one
    stretch: Table  # 0 for a disc
    centres: Table  # (2, n): y, x
    radii: Table  # (2, n)

    @classmethod
    def of(cls, table: Table) -> "Looks":
        area = table[:, COUNT]
        mean = table.T / area
        # A twelfth is the variance within one pixel.
        xx, yy = mean[XX] - mean[X] ** 2 + 1 / 12, mean[YY] - mean[Y] ** 2 + 1 / 12
        breadth = np.sqrt(xx * yy - (mean[XY] - mean[X] * mean[Y]) ** 2)
        misfit = np.sqrt(np.maximum(1 - area / (4 * np.pi * breadth), 0) + 0.002)
        light, stretch = np.maximum(mean[LIGHT], 1e-30), np.log((xx + yy) / (2 * breadth))
        sharpness = (mean[WEIGHT] / light).clip(-1, 1)
        return cls(area, light, sharpness, misfit, stretch, mean[[Y, X]], 2 * np.sqrt([yy, xx]))

    def on_border(self, shape: tuple[int, ...]) -> NDArray[np.bool_]:
        far = np.array(shape)[:, None] - 1 - self.centres
        return np.asarray((np.minimum(self.centres, far) < self.radii).any(axis=0))

    def typical(self, values: Table, full_area: float) -> float:
        """A median in which specks, haze and ragged things have little say."""
        weights = np.minimum(self.area, full_area) * np.sqrt(self.light) / self.misfit**2
        order = np.argsort(values)
        return float(values[order[np.searchsorted(weights[order].cumsum(), weights.sum() / 2)]])


def odds(cues: Cues, weights: dict[str, float]) -> Table:
    return np.asarray(
        weights["constant"] + np.dot([weights[name] for name in cues], [*cues.values()])
    )


def joining_cues(regions: Regions, full_area: float) -> Cues:
    first, second = regions.table[regions.pairs.T]
    looks = Looks.of(np.concatenate([first, second, combined(first, second)]))
    area, light, misfit, stretch = (
        values.reshape(3, -1) for values in (looks.area, looks.light, looks.misfit, looks.stretch)
    )
    border, smaller, dimmer = regions.borders.T, area[:2].min(axis=0), light[:2].min(axis=0)
    size, centres = np.log(area[2] / full_area), looks.centres.reshape(2, 3, -1)
    return {
        "neck": border[TOP] / np.minimum(first[:, TOP], second[:, TOP]),
        "border_light": (border[LIGHT] / border[COUNT] / dimmer).clip(0, 1.5),
        "border_detail": (border[WEIGHT] / border[COUNT] / light[2]).clip(-1, 1),
        "unlike_light": 1 - dimmer / light[:2].max(axis=0),
        "gap": np.hypot(*(centres[:, 0] - centres[:, 1])) / np.sqrt(full_area),
        "border_length": np.log(border[COUNT] / np.sqrt(smaller)),
        "misfit_joined": misfit[2],
        "misfit_apart": (misfit * area)[:2].sum(axis=0) / area[2],
        "stretch_joined": stretch[2],
        "stretch_apart": (stretch * area)[:2].sum(axis=0) / area[2],
        "smaller_size": np.log(smaller / full_area),
        "joined_size": size,
        "oversize": np.maximum(size, 0),
    }


def make_one_oval(cues: Cues) -> NDArray[np.bool_]:
    """Two pieces with no neck that make a nucleus of the usual size, whatever its pattern."""
    oval = (cues["misfit_joined"] < 0.11) & (cues["stretch_joined"] < 0.15)
    return oval & (cues["neck"] > 0.85) & (cues["oversize"] < 0.3)


def keeping_cues(looks: Looks, full_area: float, shape: tuple[int, ...]) -> Cues:
    on_border = looks.on_border(shape)
    return {
        "dimness": np.log(looks.light / looks.typical(looks.light, full_area)).clip(-5, 0),
        "sharpness": looks.sharpness,
        "misfit": looks.misfit,
        "stretch": looks.stretch * ~on_border,
        "smallness": np.minimum(np.log(looks.area / full_area), 0),
        "on_border": on_border.astype(float),
    }
