"""Arrange the measures of a batch of cells as named columns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from celltally.imaging.features import comparisons
from celltally.imaging.features.geometry import Geometry
from celltally.imaging.features.intensity import TOTALS, Intensities
from celltally.imaging.features.kernels import Array
from celltally.imaging.features.radial import radial_features
from celltally.imaging.features.regions import PARTS, Columns, Compartments
from celltally.imaging.features.shape import OF_CYTOPLASM, shape_features
from celltally.imaging.features.texture import texture_features


@dataclass(frozen=True, eq=False)
class Group:
    """Columns whose names are every combination of a few words, in the order of `values`."""

    words: tuple[Sequence[str], ...]
    values: Array  # the last axis runs over cells

    def names(self) -> Iterator[str]:
        return map(".".join, product(*self.words))


def all_views(planes: Array, parts: Compartments, geometry: Geometry) -> list[Group]:
    regions, shape = parts.regions, shape_features(geometry)
    intensities = Intensities.of(planes, parts)
    channels = [f"c{number}" for number in range(1, len(planes) + 1)]
    pairs = [f"{channels[a]}_{channels[b]}" for a, b in comparisons.channel_pairs(len(planes))]
    ratios = comparisons.shape_ratios(parts, geometry, shape)
    return [
        _shape(parts, slice(0, 2), shape),
        _shape(parts, slice(2, 3), {name: shape[name] for name in OF_CYTOPLASM}),
        _intensity(parts, channels, intensities.columns),
        _contrasts("intensity", parts, channels, {"nuclear_contrast": intensities.columns["mean"]}),
        _each("radial", parts, channels, radial_features(geometry, intensities.scores)),
        _each("texture", parts, channels, texture_features(regions, intensities)),
        Group((["ratio.cell"], list(ratios)), np.array(list(ratios.values()))),
        _contrasts("ratio", parts, channels, _contrasted(intensities.columns)),
        _each("correlation", parts, pairs, comparisons.correlation_features(regions, intensities)),
    ]


def _shape(parts: Compartments, chosen: slice, columns: Columns) -> Group:
    values = np.array(list(columns.values()))[:, parts.index[chosen]] * parts.present[chosen]
    return Group((["shape"], PARTS[chosen], list(columns)), values.swapaxes(0, 1))


def _each(view: str, parts: Compartments, channels: list[str], columns: Columns) -> Group:
    """An empty compartment takes the whole cell's values: a 0 would read as a dark one."""
    values = np.array(list(columns.values())).take(parts.index, axis=2).transpose(2, 1, 0, 3)
    return Group(([view], PARTS, channels, list(columns)), values)


def _intensity(parts: Compartments, channels: list[str], columns: Columns) -> Group:
    group = _each("intensity", parts, channels, columns)
    for name in TOTALS:
        group.values[:, :, list(columns).index(name)] *= parts.present[:, None]
    return group


def _contrasted(columns: Columns) -> Columns:
    return {"net_nuclear_contrast": columns["net_mean"], "sd_nuclear_contrast": columns["sd"]}


def _contrasts(view: str, parts: Compartments, channels: list[str], columns: Columns) -> Group:
    values = np.array([comparisons.nuclear_contrast(parts, each) for each in columns.values()])
    return Group(([view], ["cell"], channels, list(columns)), values.swapaxes(0, 1))
