"""How a cell was lit: the ground behind it, and how bright the cells imaged with it are.

These columns never decide a stage. They only show when a cell comes from a dimmer or brighter
plate than any labelled cell, which one cell's own brightness varies too much to show.
"""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

LIGHTING = "lighting."
PIXEL_SIZE = f"{LIGHTING}pixel_size"  # the image's, which the catalogue adds
COMPANIONS = 200  # enough for a median
FEWEST_COMPANIONS = 10  # an image with fewer cells, such as a crop, has no brightness of its own


def lighting_names(columns: Sequence[str]) -> list[str]:
    channels = [
        m[1] for name in columns if (m := re.fullmatch(r"intensity\.cell\.(c\d+)\.net_mean", name))
    ]
    return [f"{LIGHTING}{kind}.{channel}" for kind in ("ground", "company") for channel in channels]


def company_of(imaged: NDArray[np.float32], columns: tuple[str, ...]) -> NDArray[np.float32]:
    """The usual brightness in each channel, of cells that were imaged together."""
    some = imaged[:: 1 + len(imaged) // COMPANIONS][:, _sources(columns)[1]]
    return np.asarray(np.median(some, axis=0) if len(some) else some.sum(axis=0))


def lighting_of(
    cells: NDArray[np.float32], company: NDArray[np.float32], columns: tuple[str, ...]
) -> NDArray[np.float32]:
    """For rows of features, given for each the `company_of` the cells of its image."""
    means, nets = _sources(columns)
    return np.hstack([cells[:, means] - cells[:, nets], company])


def company_sources(columns: tuple[str, ...]) -> dict[str, str]:
    """Each column of the company, and the measurement that it is the median of."""
    names, (_, nets) = lighting_names(columns), _sources(columns)
    return {name: columns[net] for name, net in zip(names[len(nets) :], nets, strict=True)}


@lru_cache(maxsize=16)
def _sources(columns: tuple[str, ...]) -> tuple[list[int], list[int]]:
    channels = dict.fromkeys(name.rpartition(".")[2] for name in lighting_names(columns))
    means, nets = (
        [columns.index(f"intensity.cell.{c}.{kind}") for c in channels]
        for kind in ("mean", "net_mean")
    )
    return means, nets
