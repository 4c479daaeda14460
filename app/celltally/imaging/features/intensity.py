"""The intensity view: the paper's two grey features in each compartment, in stored units."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from celltally.imaging.features.regions import Columns, Regions, ratio


def intensity_features(plane: NDArray[Any], parts: dict[str, Regions]) -> dict[str, Columns]:
    """One channel's features for "cell", "nucleus" and "cytoplasm".

    A compartment with no pixels takes the whole cell's values: a 0 would read as a dark one.
    """
    cell = _grey_features(plane, parts["cell"])
    nucleus, cytoplasm = (
        _or_else(_grey_features(plane, parts[name]), parts[name].areas > 0, cell)
        for name in ("nucleus", "cytoplasm")
    )
    cell["nuclear_contrast"] = _contrast(nucleus["mean"], cytoplasm["mean"])
    return {"cell": cell, "nucleus": nucleus, "cytoplasm": cytoplasm}


def _grey_features(plane: NDArray[Any], regions: Regions) -> Columns:
    values = plane.take(regions.positions)
    means = ratio(regions.sum_pixels(values), regions.areas)
    deviations = values - np.repeat(means, regions.areas)
    return {"mean": means, "sd": np.sqrt(ratio(regions.sum_pixels(deviations**2), regions.areas))}


def _or_else(columns: Columns, present: NDArray[np.bool_], fallback: Columns) -> Columns:
    return {name: np.where(present, values, fallback[name]) for name, values in columns.items()}


def _contrast(first: NDArray[np.float64], second: NDArray[np.float64]) -> NDArray[np.float64]:
    """From −1 to 1. It orders cells as the log ratio does, but allows zero and negative means."""
    return ratio(first - second, np.abs(first) + np.abs(second))
