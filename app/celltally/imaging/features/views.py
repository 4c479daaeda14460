"""Arrange the measures of a batch of cells as named columns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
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
    channels, pairs = _channel_names(len(planes))
    ratios = comparisons.shape_ratios(parts, geometry, shape)
    grey_contrast, other_contrasts = _contrasts(parts, channels, intensities.columns)
    return [
        _shape(parts, slice(0, 2), shape),
        _shape(parts, slice(2, 3), {name: shape[name] for name in OF_CYTOPLASM}),
        _intensity(parts, channels, intensities.columns),
        grey_contrast,
        _each("radial", parts, channels, radial_features(geometry, intensities.scores)),
        _each("texture", parts, channels, texture_features(regions, intensities)),
        Group((["ratio.cell"], list(ratios)), np.array(list(ratios.values()))),
        other_contrasts,
        _each("correlation", parts, pairs, comparisons.correlation_features(regions, intensities)),
    ]


@cache
def _channel_names(count: int) -> tuple[list[str], list[str]]:
    channels = [f"c{number}" for number in range(1, count + 1)]
    return channels, [f"{channels[a]}_{channels[b]}" for a, b in comparisons.channel_pairs(count)]


def _shape(parts: Compartments, chosen: slice, columns: Columns) -> Group:
    values = np.array(list(columns.values())).take(parts.index[chosen], axis=1)
    values *= parts.present[chosen]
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


def _contrasts(parts: Compartments, channels: list[str], columns: Columns) -> Iterator[Group]:
    """The first is one of the grey features of the learner `paper`, hence its view."""
    compared = np.array([columns["mean"], columns["net_mean"], columns["sd"]])
    values = comparisons.nuclear_contrast(parts, compared).swapaxes(0, 1)
    yield Group((["intensity.cell"], channels, ["nuclear_contrast"]), values[:, :1])
    names = ["net_nuclear_contrast", "sd_nuclear_contrast"]
    yield Group((["ratio.cell"], channels, names), values[:, 1:])
