"""Compute the pretrained view for the cells of a block."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from celltally.storage.blocks import StoredBlock, save_descriptions
from celltally.storage.folder import DataFolder
from celltally.storage.pixels import StoredPixels

if TYPE_CHECKING:
    from celltally.imaging.pretrained.network import Network

VIEW = 0.66  # of the crop that a labeller sees: about one and a half typical cell widths
CELLS_AT_ONCE = 64


@dataclass(frozen=True)
class Subject:
    """A block whose images are of one set. Images that have left it are not listed."""

    block: StoredBlock
    images: Sequence[tuple[StoredPixels, int, int]]  # pixels, first row and number of cells
    contrast: Sequence[Sequence[float]]
    colour: bool
    crop_side: int


def prepare(weights: Path | None) -> None:
    """Fetches the weights once, before several processes would at the same time."""
    _network(weights)


def describe_block(folder: DataFolder, weights: Path | None, subject: Subject) -> str:
    """Returns the key of the descriptions."""
    from celltally.imaging.pretrained.description import COLUMNS, describe

    values = np.zeros((len(subject.block.cells(folder)), COLUMNS), np.float16)
    portraits = _portraits(folder, subject)
    while batch := dict(islice(portraits, CELLS_AT_ONCE)):
        values[list(batch)] = describe(_network(weights), np.stack(list(batch.values())))
    return save_descriptions(folder, values)


def _portraits(folder: DataFolder, subject: Subject) -> Iterator[tuple[int, NDArray[np.float32]]]:
    from celltally.imaging.pretrained.network import SIDE
    from celltally.imaging.pretrained.portraits import portrait

    look = (subject.contrast, subject.colour, SIDE / (VIEW * subject.crop_side), SIDE)
    for stored, first_row, count in subject.images:
        pixels, patches = stored.load(folder), subject.block.patches(folder, first_row, count)
        for index, box in enumerate(patches.boxes.tolist()):
            yield first_row + index, portrait(pixels, box, patches.patch(index), *look)


@cache
def _network(weights: Path | None) -> "Network":
    from celltally.imaging.pretrained.network import Network
    from celltally.imaging.pretrained.weights import load_weights

    return Network(load_weights(weights))
